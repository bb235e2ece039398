"""The page, opened from disk in Chromium. Every test fails on a console error, a dialog or a request that leaves."""

import csv
import json
import re
import shutil
from datetime import timedelta
from pathlib import Path
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

import roadtell
from cards import START, blackvue, write_gpx
from footage import encode
from roadtell.events.verdicts import read_verdicts
from scripted_monitor import Script

HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """D1: a cut-in while on the phone, a lane change and hard braking. D2, a week on: a cut-in, and darkness."""
    root = tmp_path_factory.mktemp("fleet")
    with pytest.MonkeyPatch.context() as patch:
        (script := Script()).install(patch.setattr)
        script.road = [
            (range(150, 200), "cutting", 0.9),
            (range(20, 50), "lane_change", 0.6),
            (range(620, 660), "cutting", 0.7),
        ]
        script.dark, script.on_the_phone = range(690, 720), range(100, 220)
        for start_s in (0, 6):
            blackvue(root / "cards/D1", start_s, 6), blackvue(root / "cards/D1", start_s, 6, "NI")
        write_gpx(root / "cards/D1/day.gpx", [20] * 7 + [15.5, 11, 6.5] + [5] * 5)
        blackvue(root / "cards/D2", 20, start=START + timedelta(days=7)), blackvue(root / "cards/D2", 20, 1, "NR")
        (root / "cards/D2/empty.mp4").touch()
        roadtell.analyze(root / "cards", root / "out #1", folders="driver", export="vtt")
    return root / "out #1"


@pytest.fixture
def visit(chromium):
    faults, context = [], chromium.new_context(viewport={"width": 1280, "height": 900})

    def visit(folder, fragment=""):
        page = context.new_page()
        page.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        allowed = (folder.resolve().as_uri(), "data:", "blob:")
        page.on("request", lambda request: request.url.startswith(allowed) or faults.append(request.url))
        page.goto((folder.resolve() / "report.html").as_uri() + fragment)
        return page

    yield visit
    context.close()
    assert not faults


def sentences(page):
    return [text.split(",")[0].rstrip(".") for text in page.locator("#list .row span:first-of-type").all_inner_texts()]


def rows(table):
    return [row.split() for row in table.locator("tbody tr").all_inner_texts()]


def test_the_top_has_hours_gaps_and_rates_with_ours_apart_from_theirs(visit, fleet):
    page = visit(fleet)
    expect(page.locator("h1")).to_have_text("4 serious moments in 16 s of footage")
    expect(page.locator(".tile").last).to_contain_text("1 file and 1.0 s")
    assert rows(page.locator("#ours [data-group=ours]")) == [
        ["Harsh", "braking", "·", "1", "·", "240"],
        ["Lane", "change", "·", "·", "1", "240"],
    ]  # one in the 15 s of road that could be judged
    assert rows(page.locator("#ours [data-group=cabin]")) == [["Phone", "in", "hand", "1", "·", "·", "300"]]
    assert rows(page.locator("#theirs [data-group=to_us]")) == [["Cutting", "1", "1", "·", "480"]]
    assert not page.locator("#ours .moment", has_text="A car").count() and page.locator("#theirs .moment").count() == 2
    for words in ("Not analysed: the file is empty", "Not judged: too dark", "Skipped: not the view ahead"):
        expect(page.locator("#gaps")).to_contain_text(words)


def test_drivers_have_rates_and_a_bar_for_each_week_that_they_drove(visit, fleet):
    table = visit(fleet).locator("table[data-role=driver]")
    assert [(row[0], *row[-2:]) for row in rows(table)] == [("D1", "600", "300"), ("D2", "0", "1,200")]
    assert (
        table.locator("svg").first.get_attribute("aria-label")
        == "Week of 9 Mar 2026: 600 an hour. Week of 16 Mar 2026: no footage"
    )


def test_a_clip_plays_across_its_files_with_the_cabin_beside_it_and_the_drawings_follow(visit, fleet):
    page = visit(fleet)
    actor = page.locator("#detail .vehicle.actor")
    expect(page.locator("#detail h3")).to_have_text(re.compile(r"A car cut in front of us, 6 m \(0.3 s\) ahead"))
    expect(page.locator("#detail")).to_contain_text("Raised from warning: the driver was distracted")
    at_peak = page.locator("#detail .now").get_attribute("transform")
    page.keyboard.press("p")
    for video in page.locator("#detail video").all():
        expect(video).to_have_js_property("videoWidth", 160)
        assert video.evaluate("video => video.duration") == pytest.approx(8, abs=0.1)
        assert video.evaluate(
            "video => new Promise(done => video.ontimeupdate = () => video.currentTime > 0.3 && done(true))"
        )
    assert page.locator("#detail video").count() == 2 and actor.is_visible()
    assert page.locator("#detail .now").get_attribute("transform") != at_peak


def test_each_trip_has_a_timeline_whose_marks_open_events_and_with_gps_a_route(visit, fleet):
    page = visit(fleet)
    later, earlier = page.locator(".trip").all()
    assert (later.locator(".route").count(), earlier.locator(".route").count(), earlier.locator(".pin").count()) == (
        0,
        1,
        4,
    )
    assert later.locator(".hatched").first.get_attribute("title") == "Not judged: too dark"
    earlier.locator(".mark[title*=braked]").click()
    expect(page.locator("#detail h3")).to_contain_text("Our vehicle braked hard, from 72 to")
    expect(page.locator("#detail h3")).to_be_in_viewport()
    expect(page.locator("#detail")).to_contain_text("Our speed, km/h")


def test_filters_order_search_and_links(visit, fleet):
    page, cut_in, lane_change = visit(fleet), "A car cut in front of us", "Our vehicle changed lane"
    page.select_option("[name=order]", "oldest")
    assert sentences(page) == [
        lane_change,
        "The driver was holding a phone for 4.0 s",
        cut_in,
        "Our vehicle braked hard",
        cut_in,
    ]
    page.select_option("[name=group]", "to_us"), page.select_option("[name=driver]", "D2")
    assert sentences(page) == [cut_in]
    page.click("text=Clear"), page.fill("[name=words]", "d1 LANE")
    assert sentences(page) == [lane_change]
    link = page.locator("#detail a", has_text="Link").get_attribute("href")
    page.fill("[name=words]", "nothing like it")
    expect(page.locator("#detail")).to_have_text("No event fits these filters.")
    page.locator("#theirs .moment").first.click()
    expect(page.locator("#list .row")).to_have_count(5)
    expect(visit(fleet, link).locator("#detail h3")).to_have_text(f"{lane_change}.")


def test_keyboard_verdicts_change_the_counts_survive_a_reload_and_come_back_through_their_file(visit, fleet, tmp_path):
    page = visit(fleet)
    page.keyboard.press("d")  # only brings the event into view
    expect(page.locator("#progress")).to_have_text("0 of 5 reviewed")
    for key in "dcdu":
        page.keyboard.press(key)
    page.click("#list .row >> text=changed lane"), page.select_option("#relabel", "cutting")
    page.reload()
    assert page.locator("#list .row b").all_inner_texts() == ["✕ Dismissed", "✓ Confirmed", "", "", "→ Cutting"]
    expect(page.locator("h1")).to_contain_text("3 serious moments")
    expect(page.locator("#progress")).to_have_text("3 of 5 reviewed · 4 verdicts only in this browser")
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as(saved := tmp_path / "verdicts.json")
    verdicts, folder = read_verdicts(saved)
    assert [one.verdict for one in verdicts] == ["dismissed", "confirmed", "undecided", "relabelled"]
    assert Path(folder) == fleet.resolve()

    # Elsewhere, with other thresholds, so that the events have other peaks and ids.
    page.evaluate("localStorage.clear()")
    copy = Path(shutil.copytree(fleet, tmp_path / "copy"))
    (copy / "thresholds.toml").write_text("[policy]\nconfirm_steps = 3\n")
    assert not {one.id for one in roadtell.rebuild(copy, verdicts=saved).events if one.camera == "road"} & {
        verdicts[0].event
    }
    assert visit(copy).locator("#list .row b").all_inner_texts() == ["✕ Dismissed", "✓ Confirmed", "", "", "→ Cutting"]


def test_it_fits_a_phone_and_prints_its_events(visit, fleet):
    page = visit(fleet)
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.pdf().startswith(b"%PDF")
    page.emulate_media(media="print")
    expect(page.locator("#printed .card:visible")).to_have_count(5)
    expect(page.locator("#detail")).to_be_hidden()


def test_what_could_not_be_judged_is_never_shown_as_uneventful(visit, script):
    script.dark = range(60)
    roadtell.analyze([encode(Path("a.mp4")), "missing.mp4"], "out")
    page = visit(Path("out"))
    expect(page.locator("h1")).to_have_text("No footage could be judged")
    assert page.locator(".tile b").all_inner_texts()[1:3] == ["–", "–"]  # noqa: RUF001
    roadtell.analyze("missing.mp4", "nothing")
    expect(visit(Path("nothing")).locator("#gaps")).to_contain_text("no such file")


def test_names_and_labels_stay_text_everywhere(visit, script, monkeypatch):
    label, driver = f"</script><!--{HOSTILE}&amp;", f'"><script>alert(2)</script>{HOSTILE}'
    monkeypatch.setattr("scripted_monitor._Road.labels", ("cutting", label))
    script.road = [(range(6, 28), "cutting", 0.9), (range(30, 43), label, 0.7)]
    names = [f"{HOSTILE}.mp4", "=1+1.mp4", "a --> b #?%41.mp4"]
    roadtell.analyze([encode(Path(name)) for name in names], "out", driver=driver, export="cvat,openlabel,vtt")
    assert HOSTILE not in Path("out/report.html").read_text(encoding="utf-8")
    page = visit(Path("out"))
    for _ in range(5):
        page.keyboard.press("j")
        expect(page.locator("#detail video")).to_have_js_property("videoWidth", 160)
    page.pdf()
    assert page.locator("script").count() == 2 and not page.locator("img[src=x]").count()
    assert all(text in page.inner_text("main") for text in (*names, driver, label))

    with Path("out/events.csv").open(encoding="utf-8", newline="") as file:
        assert {row["video"] for row in csv.DictReader(file)} == {names[0], "'=1+1.mp4", names[2]}
    for path in Path("out/exports").glob("*.xml"):
        assert label in {one.get("name") for one in ElementTree.parse(path).iter("attribute")}
    assert all(
        label in json.dumps(json.loads(path.read_bytes())) for path in Path("out/exports").glob("*.openlabel.json")
    )


def test_the_browser_reads_our_webvtt_and_plays_the_annotated_video(chromium, script, monkeypatch):
    monkeypatch.setattr("scripted_monitor._Road.labels", ("cutting", label := f"a --> b {HOSTILE} &amp;"))
    script.road = [(range(6, 28), "cutting", 0.9), (range(30, 43), label, 0.7)]
    roadtell.analyze(encode(Path("a.mp4"), sound_s=2), "out", export="vtt,mp4", report=False)
    Path("out/player.html").write_text('<video src="exports/a.mp4" muted autoplay></video>')
    page = chromium.new_page()
    page.goto(Path("out/player.html").resolve().as_uri())
    cues = page.evaluate(
        """text => new Promise(done => {
            const track = Object.assign(document.createElement("track"), {src: URL.createObjectURL(new Blob([text]))});
            const plain = cue => [cue.startTime, cue.getCueAsHTML().textContent];
            track.onload = () => done([...track.track.cues].map(plain));
            document.querySelector("video").append(track);
            track.track.mode = "hidden";
        })""",
        Path("out/exports/a.vtt").read_text(encoding="utf-8"),
    )
    assert [time_s for time_s, _ in cues] == [0, 0.8, 1.5] and label in cues[1][1] and "too dark" in cues[2][1]
    expect(page.locator("video")).to_have_js_property("duration", 2)
    expect(page.locator("video")).to_have_js_property("ended", True)
    page.close()
