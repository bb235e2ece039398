"""The manoeuvres that the road camera reports. The first four are the paper's."""

LABELS = ("overtaking", "lane_change", "cutting", "wrong_lane", "tailgating", "weaving", "near_collision")
OVERTAKING, LANE_CHANGE, CUTTING, WRONG_LANE, TAILGATING, WEAVING, NEAR_COLLISION = range(len(LABELS))
PAPER_LABELS = LABELS[:4]
HARSH_BRAKING = "harsh_braking"  # from GPS, and not from any model
