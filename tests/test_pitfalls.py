"""What users of similar tools have run into, and the tests that keep each from happening here."""

import ast
import json
import re
from pathlib import Path

import pytest

TESTS = Path(__file__).parent
PITFALLS = {
    "no way from a video to features, a model and its predictions": {
        "analysis/test_whole_frame_video": ["analyze_scores_as_in_training_and_finds_the_actor"],
    },
    "nothing to try on the first day, and nothing for a live camera": {
        "analysis/test_whole_pipeline": ["the_demo_drive_is_told_as_it_was_scripted"],
        "live/test_monitor": ["it_ends_the_events_that_analyze_finds_and_starts_each_first"],
    },
    "figures that leave out the opening of each video": {
        "nn/test_paper_heads": ["every_step_is_scored_from_its_own_past_alone"],
        "training/test_training_on_features": ["a_few_minutes_of_labels_teach_each_model_what_one_step_cannot_show"],
        "test_pitfalls": ["an_evaluation_scores_every_step_and_prints_both_counts"],
    },
    "a rate of features that depends on the video's own": {
        "road/test_snippets": ["every_frame_rate_gives_the_same_steps"],
        "test_stored_formats": ["stored_features_open_whole_with_their_rate_and_the_time_of_each_step"],
    },
    "exemplars that cannot be made, or that come from the test part": {
        "training/test_training_on_features": ["exemplars_are_training_steps_of_their_class"],
    },
    "targets that depend on who turned the intervals into steps": {
        "datasets/test_interval_tables": ["starts_are_floored_and_ends_ceiled_without_float_error"],
        "datasets/test_meteor_folders": ["labels_one_picture_short_leave_that_picture_unknown"],
        "datasets/test_lstr_folders": ["a_bad_array_is_refused_by_name"],
    },
    "a model that is given features which were prepared another way": {
        "analysis/test_whole_frame_video": ["features_made_another_way_are_neither_mixed_nor_scored"],
        "training/test_training_on_features": ["other_features_are_refused"],
    },
    "a speed with no word of how it was measured": {
        "test_pitfalls": ["published_speeds_name_their_machine_and_time_each_stage"],
    },
    "several labels at one moment": {
        "training/test_evaluation_figures": ["overlapping_labels_get_scikit_learns_weighted_figures"],
        "training/test_training_on_features": ["streamed_batched_and_exported_scores_agree"],
        "events/test_picture_policy": ["labels_that_coincide_each_get_the_vehicle_that_their_score_depends_on"],
    },
    "a fresh install that fails on import": {
        "analysis/test_whole_pipeline": ["a_first_run_uses_no_network_and_leaves_only_its_cache"],
        "test_pitfalls": ["nothing_private_is_imported_from_a_library"],
        "cli/test_command_line": ["every_public_name_resolves", "commands_import_only_what_they_need"],
    },
    "foreign weights that load in part, or meet the wrong normalisation": {
        "nn/test_i3d_checkpoints": [
            "a_facebook_checkpoint_gives_its_own_features",
            "an_mmaction_checkpoint_gives_its_own_features",
            "a_checkpoint_that_does_not_fit_is_refused",
        ],
        "nn/test_a2stnet": ["a_kinetics_checkpoint_gives_the_same_features_with_attention_added"],
    },
    "a clip that comes out on its side": {
        "video/test_video_reader": ["pictures_are_turned_as_a_player_turns_them"],
    },
    "a video that will not open because of the text in it": {
        "video/test_untrusted_files": ["text_that_is_not_utf_8_is_no_obstacle_and_reaches_no_result"],
    },
    "a header that promises more pictures than there are": {
        "video/test_video_reader": ["a_cut_off_file_gives_what_it_has_and_says_so"],
        "video/test_damaged_videos": ["a_damaged_file_is_partial_or_failed_unless_every_picture_is_there_at_its_time"],
    },
    "memory that grows with the length of the video": {
        "video/test_flat_memory": [
            "memory_stays_flat_and_pictures_are_shrunk_before_they_wait",
            "decoding_waits_for_a_slow_consumer",
        ],
    },
    "a long extraction that ends with nothing saved and nothing said": {
        "analysis/test_whole_frame_video": [
            "extract_goes_on_where_it_stopped_and_relabels_without_the_backbone",
            "a_bad_video_costs_only_itself",
        ],
    },
    "a clip too short for the network's convolutions": {
        "nn/test_i3d_checkpoints": ["too_few_frames_names_the_minimum"],
        "analysis/test_whole_frame_video": ["a_bad_video_costs_only_itself"],
        "test_pitfalls": ["a_window_too_short_for_its_network_is_refused_before_training"],
    },
}


@pytest.mark.parametrize("pitfall", PITFALLS)
def test_each_pitfall_still_has_its_tests(pitfall):
    for module, names in PITFALLS[pitfall].items():
        defined = re.findall(r"^def test_(\w+)\(", (TESTS / f"{module}.py").read_text("utf-8"), re.MULTILINE)
        assert not {*names} - {*defined}, module


def test_an_evaluation_scores_every_step_and_prints_both_counts(capsys):
    from roadtell.cli import main
    from roadtell.datasets.feature_folder import read_feature_folder

    stored = TESTS / "stored" / "format_1"
    steps = sum(len(one.truth) for one in read_feature_folder(stored / "features").videos if one.part == "test")
    assert main(["evaluate", str(stored / "colar"), str(stored / "features")]) == 0
    assert f"Scored {steps} of {steps} steps" in capsys.readouterr().out


def test_published_speeds_name_their_machine_and_time_each_stage():
    results = TESTS.parent / "benchmarks" / "results"
    whole, parts = (json.loads((results / f"{name}.json").read_text()) for name in ("speed", "paper_speed"))
    assert "cores" in whole["machine"] and "cores" in parts["machine"]
    assert "decoding alone" in whole and {"step, inflated", "stream, oadtr"} <= parts.keys()  # a backbone and a head


def test_nothing_private_is_imported_from_a_library():
    imported = set()
    for path in (TESTS.parent / "src").rglob("*.py"):
        for line in re.findall(r"^\s*((?:from \S+ )?import (?:\([^)]*\)|.*))", path.read_text("utf-8"), re.MULTILINE):
            if "_" in line and not line.startswith("from roadtell"):
                (node,) = ast.parse(line).body
                imported |= {f"{getattr(node, 'module', '')}.{alias.name}" for alias in node.names}
    assert imported and not [name for name in imported if re.search(r"(^|\.)_[a-zA-Z]", name)]


def test_a_window_too_short_for_its_network_is_refused_before_training(tmp_path):
    import roadtell
    from footage import encode

    for part, label in ((part, label) for part in ("train", "val") for label in "ab"):
        encode(tmp_path / "data" / part / label / f"{part}-{label}.mp4", 6)
    with pytest.raises(roadtell.UsageError, match=r"i3d needs at least \d+ frames"):
        roadtell.train("i3d", tmp_path / "data", tmp_path / "model", frames=1)
