// What was not read, not judged or skipped, each with its reason.

const GAPS_OPEN_UP_TO = 5;

function gapGroup(kind, reason, figure, lines) {
  const list = el("ul"), fill = () => list.hasChildNodes() || show(list, lines.map((text) => el("li", {}, text)));
  const open = lines.length <= GAPS_OPEN_UP_TO && kind !== "Skipped";
  if (open) fill();
  return el("details", { open, ontoggle: fill }, el("summary", {}, el("b", {}, `${kind}: `), reason, el("span", { class: "quiet" }, ` · ${figure}`)), list);
}

function showGaps() {
  const kinds = { failed: "Not analysed", partial: "Read in part", ok: "Note" };
  const files = Object.entries(kinds).flatMap(([status, kind]) =>
    [...Map.groupBy(data.videos.filter((video) => video.status === status && video.cause), (video) => video.cause)]
      .map(([cause, videos]) => gapGroup(kind, cause, count(videos.length, "file"), videos.map((video) => video.path))));
  const stretches = [...Map.groupBy(footage.flatMap((video) => video.unknown.map((one) => ({ ...one, video }))), (one) => one.reason)]
    .map(([reason, own]) => gapGroup("Not judged", reason, duration(sum(own, (one) => one.end_s - one.start_s)),
      own.map((one) => `${one.video.name}, ${clock(one.start_s)} to ${clock(Math.round(one.end_s))}`)));
  const skipped = [...Map.groupBy(data.skipped, (one) => one.reason.split(":")[0])]
    .map(([reason, own]) => gapGroup("Skipped", reason, count(own.length, "file"), own.map((one) => one.path)));
  const all = [...files, ...stretches, ...skipped];
  show(byId("gaps"), el("h2", {}, "Not analysed"),
    el("p", { class: "quiet" }, all.length ? "Anything may have happened here. The lack of an event does not mean that the driving was safe." : "Every file was read whole, and all of it could be judged."),
    all.length > 0 && el("div", { class: "panel gaps" }, all));
}
