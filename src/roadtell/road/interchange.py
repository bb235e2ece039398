"""The words and numbers that exports write and the readers of data must know again."""

from roadtell.road.kinds import EGO, KINDS

# CVAT's video format keeps only tracks, so whatever is said of a whole picture is a track as large as the picture.
EGO_TRACK = KINDS[EGO]
SCENE_TRACK = "scene"  # for manoeuvres with no actor in view
DRIVER_TRACK = "driver"
IGNORE_TRACK = "ignore"

# The export of a CVAT job does not name its video, and Datumaro drops the ids of tracks. Both keep attributes.
VIDEO_ATTRIBUTE = "roadtell_video"
ID_ATTRIBUTE = "roadtell_id"

# TrackEval refuses a word anywhere in a MOT line, and any class but pedestrian in the eighth cell. So the kind goes in
# the tenth, which is unused in 2D, as a number that is not mistaken for the class numbers of COCO or MOT.
MOT_KIND_CODES = {kind: 100 + kind for kind in range(len(KINDS)) if kind != EGO}
