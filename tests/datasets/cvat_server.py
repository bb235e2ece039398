"""Files laid out as a CVAT server's exporter writes them, going by its source."""

from zipfile import ZIP_DEFLATED, ZipFile

LABELS = """<labels><label><name>car</name><color>#ff0000</color><type>any</type><attributes>
<attribute><name>Lane Change</name><mutable>True</mutable><input_type>checkbox</input_type>
<default_value>false</default_value><values>false</values></attribute>
<attribute><name>parked</name><mutable>False</mutable><input_type>checkbox</input_type>
<default_value>false</default_value><values>false</values></attribute>
</attributes></label></labels>"""


def box(frame, left=10, *, outside=0, keyframe=1, values=None):
    attributes = "".join(f'<attribute name="{name}">{value}</attribute>' for name, value in (values or {}).items())
    return (
        f'<box frame="{frame}" keyframe="{keyframe}" outside="{outside}" occluded="0" xtl="{left:.2f}" ytl="24.00"'
        f' xbr="{left + 16:.2f}" ybr="48.00" z_order="0">{attributes}</box>\n'
    )


def track(label, *shapes):
    return f'<track id="0" label="{label}" source="manual">\n{"".join(shapes)}</track>\n'


def changing_lane(first, last, step=1, **more):
    """A car with a box on every frame."""
    values = {"Lane Change": "true", "parked": "true"} | more
    boxes = [box(frame, keyframe=int(frame == first), values=values) for frame in range(first, last + 1, step)]
    return track("car", *boxes, box(last + step, outside=1, values=values))


def export(*tracks, of="task", source="a.mp4", name="Monday", frames=(0, 59), step=1, size=(160, 96)):
    """That of a job has neither a name nor a source."""
    original = f"<original_size><width>{size[0]}</width><height>{size[1]}</height></original_size>"
    common = (
        f"<id>3</id><size>{len(range(frames[0], frames[1] + 1, step))}</size><mode>interpolation</mode>"
        f"<overlap>5</overlap><subset>default</subset><start_frame>{frames[0]}</start_frame>"
        f"<stop_frame>{frames[1]}</stop_frame><frame_filter>{f'step={step}' if step > 1 else ''}</frame_filter>{LABELS}"
    )
    task, dumped = f"<task><name>{name}</name>{common}{original}</task>", "<dumped>2026-01-05 10:00:00+00:00</dumped>"
    meta = {
        "task": f"{task}{dumped}<source>{source}</source>",
        "job": f"<job>{common}</job>{dumped}{original}",
        "project": f"<project><id>1</id><tasks>{task}</tasks></project>{dumped}",
    }[of]
    opening = '<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n<version>1.1</version>\n'
    return f"{opening}<meta>{meta}</meta>\n{''.join(tracks)}</annotations>\n"


def zipped(path, text):
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        archive.writestr("annotations.xml", text)
    return path
