"""The whole `analyze` command on 1080p30 cabin video, beside Transformers scoring two pictures a second.

python benchmarks/cabin_first_run_speed.py WORK_DIR
"""

import os
import sys
from itertools import count
from pathlib import Path

import cv2
from common import ROADTELL, data_folder, run_measured, save

LENGTH_S, FPS, RATE_HZ = 60, 30, 2
PROMPTS = [
    f"a photo of a driver {doing}"
    for doing in (
        *("driving", "texting", "talking on the phone", "drinking", "eating", "smoking", "reaching behind"),
        *("adjusting the radio", "fixing their hair", "talking to a passenger"),
    )
]


def plain(video: str, how: str) -> None:
    """`pipeline` is the one call that Transformers offers. `loop` spares it the text side, which that repeats."""
    import torch
    import transformers
    from PIL import Image
    from tokenizers import Tokenizer

    name = "google/siglip-base-patch16-224"
    model, processor = (
        transformers.SiglipModel.from_pretrained(name),
        transformers.SiglipImageProcessorPil.from_pretrained(name),
    )
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=Tokenizer.from_pretrained(name), pad_token="</s>")
    classify = transformers.pipeline(
        "zero-shot-image-classification", model, tokenizer=tokenizer, image_processor=processor
    )
    ids = tokenizer(PROMPTS, padding="max_length", max_length=64, return_tensors="pt").input_ids
    capture = cv2.VideoCapture(video)
    with torch.inference_mode():
        texts = torch.nn.functional.normalize(model.get_text_features(input_ids=ids).pooler_output)
        for number in count():
            if not capture.grab():
                break
            if number % (FPS // RATE_HZ) == 0:
                picture = Image.fromarray(cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB))
                if how == "pipeline":
                    classify(picture, candidate_labels=PROMPTS, hypothesis_template="{}")
                else:
                    seen = model.get_image_features(**processor(picture, return_tensors="pt")).pooler_output
                    (model.logit_scale.exp() * torch.nn.functional.normalize(seen) @ texts.T).softmax(1)


def enlarged(clip: Path, path: Path) -> Path:
    from made_footage import FULL_HD, write_footage

    if not path.exists():
        write_footage(path, [clip], FULL_HD, LENGTH_S)
    return path


def main(work: Path) -> None:
    clips = sorted((data_folder() / "cabin" / "clips").glob("*.mp4"))
    work.mkdir(parents=True, exist_ok=True)
    for clip in clips:  # apart, or its memory would count as ours
        run_measured([sys.executable, __file__, "--enlarge", clip, work / clip.name])

    def ours(video: Path) -> dict[str, float]:
        return run_measured([*ROADTELL, "analyze", video, "--out", work / "out" / video.stem])

    ours(clips[0])  # compiles, if this is the first run
    figures = {"short_clip": ours(clips[0])} | {clip.stem: ours(work / clip.name) for clip in clips}
    video = work / clips[0].name
    for how in ("pipeline", "loop"):
        figures[how] = run_measured([sys.executable, __file__, "--plain", video, how])
        figures[how]["times_ours"] = round(figures[how]["wall_s"] / figures[video.stem]["wall_s"], 1)
    os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX2"
    save("cabin_first_run_speed", figures | {"held_to_avx2": ours(video)})


if __name__ == "__main__":
    if sys.argv[1] == "--plain":
        plain(*sys.argv[2:])
    elif sys.argv[1] == "--enlarge":
        enlarged(*map(Path, sys.argv[2:]))
    else:
        main(Path(sys.argv[1]))
