// A timeline and a route for each trip. They are drawn when the trip is opened.

const TRIPS_OPEN = 2, TRIPS_A_PAGE = 25, TICK_STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200];
const tripsInOrder = [...trips.values()].sort((one, other) => (other.started ?? "").localeCompare(one.started ?? ""));
const openTrips = new Set(tripsInOrder.slice(0, TRIPS_OPEN));
let tripsListed = TRIPS_A_PAGE;

// What a camera could not judge or did not film, by the trip's clock.
function unseen(trip, camera) {
  const stretches = [];
  let reached_s = 0;
  for (const video of trip.videos.filter((one) => one.camera === camera).sort((one, other) => one.trip_s - other.trip_s)) {
    if (video.trip_s - reached_s > 1) stretches.push([reached_s, video.trip_s, "not filmed"]);
    stretches.push(...video.unknown.map((one) => [video.trip_s + one.start_s, video.trip_s + one.end_s, one.reason]));
    reached_s = Math.max(reached_s, video.trip_s + video.duration_s);
  }
  return trip.duration_s - reached_s > 1 ? [...stretches, [reached_s, trip.duration_s, "not filmed"]] : stretches;
}

function timeline(trip) {
  const share = (time_s) => Math.min(Math.max((100 * time_s) / (trip.duration_s || 1), 0), 100);
  const place = (start_s, end_s) => `left:${share(start_s)}%${end_s == null ? "" : `;width:${share(end_s) - share(start_s)}%`}`;
  const lane = (name, ...marks) => el("div", { class: "lane" }, el("span", {}, name), el("div", { class: name ? "track" : "axis" }, marks));
  const mark = (event) => {
    const at_s = event.video.trip_s, words = `${capital(event.severity)}, ${when(event)}: ${event.sentence}`;
    return [
      el("div", { class: `span ${event.severity}`, style: place(at_s + event.start_s, at_s + event.end_s) }),
      el("a", { class: `mark ${event.severity}`, style: place(at_s + event.peak_s), href: eventLink(event), title: words, "aria-label": words, tabindex: -1 }, el("i", { class: "sign" })),
    ];
  };
  const lanes = Object.entries(GROUPS).map(([group, name]) => {
    const camera = group === "cabin" ? "cabin" : "road";
    return trip.videos.some((video) => video.camera === camera) && lane(name,
      unseen(trip, camera).map(([start_s, end_s, reason]) => el("div", { class: "hatched", title: `Not judged: ${reason}`, style: place(start_s, end_s) })),
      standing(trip.events).filter((event) => event.group === group).reverse().map(mark)); // the worst is drawn last, on top
  });
  const stops = trip.videos.flatMap((video) => video.standing.map((one) => el("div", { class: "span still", style: place(video.trip_s + one.start_s, video.trip_s + one.end_s) })));
  const step_s = TICK_STEPS_S.find((step) => trip.duration_s / step <= 5) ?? trip.duration_s / 5;
  const first_s = trip.started ? (step_s - ((stamp(trip.started) / 1000) % step_s)) % step_s : 0, ticks = [];
  for (let time_s = first_s; time_s < 0.88 * trip.duration_s; time_s += step_s) {
    ticks.push(el("span", { style: place(time_s) }, trip.started ? hour(stamp(trip.started, time_s), step_s < 60) : clock(time_s)));
  }
  const isSideless = trip.videos.some((video) => video.camera === "road" && !video.traffic);
  return el("div", { class: "timeline" }, lanes, stops.length > 0 && lane("Standing still", stops), lane("", ticks),
    el("p", { class: "quiet" },
      trip.events.length > 0 && [el("a", { href: "#review", onclick: () => setFilters({ trip: trip.id }) }, "Review this trip"), " · "],
      joined(trip.videos[0].name + (trip.videos.length > 1 ? ` and ${count(trip.videos.length - 1, "more file")}` : ""),
        isSideless && "where the traffic side was unknown, wrong-lane driving was not judged")));
}

function tripPanel(trip) {
  const kept = standing(trip.events), body = el("div", { class: "trip-body" });
  const names = (role) => [...new Set(trip.videos.map((video) => video[role]).filter(Boolean))].join(", ");
  const draw = () => show(body, timeline(trip), trip.route.length > 1 && routeChart(trip));
  const toggle = ({ target }) => (target.open ? (openTrips.add(trip), body.hasChildNodes() || draw()) : openTrips.delete(trip));
  if (openTrips.has(trip)) draw();
  return el("details", { class: "panel trip", open: openTrips.has(trip), ontoggle: toggle },
    el("summary", {},
      el("b", {}, trip.name),
      el("span", { class: "quiet" }, joined(duration(trip.duration_s), trip.distance_km >= 0.05 && `${number(trip.distance_km, 1)} km`, names("driver"), names("vehicle"))),
      el("span", { class: "counts" }, SEVERITIES.map((severity) => {
        const amount = kept.filter((event) => event.severity === severity).length;
        return amount > 0 && el("span", { class: `badge ${severity}`, title: capital(severity) }, el("i", { class: "sign" }), number(amount), el("span", { class: "unseen" }, severity));
      }))),
    body);
}

function showTrips() {
  const rest = tripsInOrder.length - tripsListed, more = () => ((tripsListed += 4 * TRIPS_A_PAGE), showTrips());
  show(byId("trips"),
    el("div", { class: "heading" }, el("h2", {}, "Trips"), el("p", { class: "legend" }, SEVERITIES.map(badge), el("span", { class: "badge" }, el("i", { class: "hatched" }), "Not judged"))),
    tripsInOrder.length ? tripsInOrder.slice(0, tripsListed).map(tripPanel) : el("p", { class: "quiet" }, "No video could be read."),
    rest > 0 && el("button", { type: "button", class: "more", onclick: more }, `Show more (${count(rest, "earlier trip")})`));
}
