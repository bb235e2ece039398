// Events an hour, of the time that could be judged.

const OUR_GROUPS = ["ours", "cabin"];
const standing = (list) => list.filter((event) => event.state !== "dismissed");
const isSerious = (event) => event.severity !== "info";
const isOurs = (event) => OUR_GROUPS.includes(event.group);
const isToUs = (event) => event.group === "to_us";
const seconds = (videos, key, camera) => sum(videos, (video) => (video.camera === camera ? video[key] : 0));

// Two cameras that film one drive are one drive's worth of hours.
const drivenSeconds = (videos, key = "counted_s") =>
  sum([...Map.groupBy(videos, (video) => video.trip).values()], (own) => Math.max(seconds(own, key, "road"), seconds(own, key, "cabin")));

// Null if nothing was judged, since that is not a rate of nought.
const perHour = (list, judged_s) => (judged_s > 0.05 ? (3600 * list.length) / judged_s : null);
const rate = (value) => (value == null ? "–" : number(value, value > 0 && value < 9.95 ? 1 : 0));
const ourRate = (list, videos) => perHour(list.filter((event) => isSerious(event) && isOurs(event)), drivenSeconds(videos, "judged_s"));
const theirRate = (list, videos) => perHour(list.filter((event) => isSerious(event) && isToUs(event)), seconds(videos, "judged_s", "road"));

const WEEK_MS = 7 * 86400e3, FIRST_MONDAY_MS = 4 * 86400e3;
const weekOf = (video) => (video.started ? Math.floor((stamp(video.started) - FIRST_MONDAY_MS) / WEEK_MS) : null);
const mondayOf = (week) => new Date(FIRST_MONDAY_MS + week * WEEK_MS);
