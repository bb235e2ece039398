// The top of the page: how much was analysed, how often things happened, and the worst of them.

const WORST_SHOWN = 3, STEADY_S = 1800;

function showHeadline() {
  const kept = standing(data.events), judged_s = drivenSeconds(footage, "judged_s");
  const [first, last] = bounds(footage.filter((video) => video.started).map((video) => +stamp(video.started)));
  const serious = kept.filter(isSerious).length;
  byId("headline").textContent = judged_s > 0.05 ? `${count(serious, "serious moment")} in ${duration(drivenSeconds(footage))} of footage` : "No footage could be judged";
  byId("period").textContent = joined(
    first <= last && [...new Set([day(first), day(last)])].join(" to "),
    count(trips.size, "trip"), count(footage.length, "video"), `${count(kept.length, "event")} in all`, data.blurred && "pictures are blurred",
  );
}

const tile = (href, name, figure, unit, note) =>
  el("a", { class: "panel tile", href }, el("h2", {}, name), el("p", {}, el("b", {}, figure), unit && ` ${unit}`), el("p", { class: "quiet" }, note));

function tiles(kept) {
  const km = sum(data.trips, (trip) => trip.distance_km ?? 0), serious = kept.filter(isSerious);
  const cameras = ["road", "cabin"].filter((camera) => seconds(footage, "counted_s", camera) > 0);
  const bad = data.videos.filter((video) => video.status !== "ok"), blind_s = sum(footage, (video) => video.counted_s - video.judged_s);
  const causes = [...bad.map((video) => video.cause), ...footage.flatMap((video) => video.unknown.map((stretch) => stretch.reason))];
  const [commonest, ...rarer] = [...Map.groupBy(causes, (cause) => cause).values()].sort((one, other) => other.length - one.length);
  const tally = (list) => `${number(list.filter((event) => event.severity === "critical").length)} critical, ${count(list.filter((event) => event.severity === "warning").length, "warning")}`;
  return el("div", { class: "tiles" },
    tile("#trips", "Analysed", duration(drivenSeconds(footage)), "", joined(...cameras.map((camera) => `${camera} ${duration(seconds(footage, "counted_s", camera))}`), km >= 0.05 && `${number(km, km < 10 ? 1 : 0)} km by GPS`)),
    tile("#ours", "By our driver", rate(ourRate(kept, footage)), "an hour", tally(serious.filter(isOurs))),
    tile("#theirs", "Done to us", rate(theirRate(kept, footage)), "an hour", tally(serious.filter(isToUs))),
    tile("#gaps", "Not analysed", bad.length ? count(bad.length, "file") : blind_s > 0.05 ? duration(blind_s) : "Nothing", bad.length > 0 && blind_s > 0.05 && `and ${duration(blind_s)}`,
      joined(commonest && capital(commonest[0].split(", as ")[0]) + (rarer.length ? `, and ${count(rarer.length, "other cause")}` : ""), data.skipped.length > 0 && `${count(data.skipped.length, "file")} skipped`) || "Every file was read and judged"),
  );
}

function kindsTable(group, kept) {
  const camera = group === "cabin" ? "cabin" : "road", own = kept.filter((event) => event.group === group);
  const kinds = [...Map.groupBy(own, (event) => event.kind)].sort((one, other) => one[1][0].rank - other[1][0].rank);
  const judged_s = seconds(footage, "judged_s", camera), isJudged = perHour([], judged_s) != null;
  const row = ([kind, list]) => el("tr", {},
    el("th", { scope: "row" }, el("a", { href: "#review", onclick: () => setFilters({ group, kind }) }, title(kind))),
    SEVERITIES.map((severity) => el("td", {}, String(list.filter((event) => event.severity === severity).length || "·"))),
    el("td", {}, el("b", {}, rate(perHour(list, judged_s)))));
  return el("table", { class: "kinds", "data-group": group },
    el("thead", {}, el("tr", {}, el("th", { scope: "col" }, GROUPS[group]), SEVERITIES.map((severity) => el("th", { scope: "col" }, badge(severity))), el("th", { scope: "col" }, "An hour"))),
    el("tbody", {}, kinds.length ? kinds.map(row) : el("tr", {}, el("td", { colspan: 5, class: "quiet none" }, isJudged ? "No events in the footage that could be judged." : `No ${camera} footage could be judged.`))));
}

const picture = (event) =>
  event.exhibit?.picture ? el("img", { src: event.exhibit.picture, alt: "" }) : el("span", { class: "no-picture" }, "No picture");

const moment = (event) => el("a", { class: `moment ${event.severity}`, href: eventLink(event) },
  picture(event),
  el("span", {}, badge(event.severity), el("b", {}, event.state === "relabelled" ? title(event.kind) : event.sentence), el("span", { class: "quiet" }, joined(when(event), event.video.driver))));

function side(id, heading, groups, kept) {
  // What happened between others is listed here too, but what was done to us comes first.
  const worst = groups.flatMap((group) => kept.filter((event) => event.group === group))
    .sort((one, other) => SEVERITIES.indexOf(one.severity) - SEVERITIES.indexOf(other.severity) || (one.group === "around") - (other.group === "around") || one.rank - other.rank);
  return el("div", { class: "panel side", id }, el("h2", {}, heading),
    groups.map((group) => kindsTable(group, kept)),
    worst.length > 0 && [el("h3", {}, "Worst moments"), el("div", { class: "moments" }, worst.slice(0, WORST_SHOWN).map(moment))]);
}

function showOverview() {
  const kept = standing(data.events), has = (camera) => footage.some((video) => video.camera === camera);
  const isShort = drivenSeconds(footage, "judged_s") < STEADY_S;
  showHeadline();
  show(byId("overview"),
    tiles(kept),
    el("p", { class: "quiet note" }, "Serious means a warning or a critical event, and the two rates above count those.", isShort && " Rates from under half an hour of footage say little."),
    el("div", { class: "sides" },
      footage.length > 0 && side("ours", "What our driver did", [has("road") && "ours", has("cabin") && "cabin"].filter(Boolean), kept),
      has("road") && side("theirs", "What other road users did", ["to_us", "around"], kept)));
}
