// The drawings. Each that has a `seek` can be put at a moment of the clip.

const scaled = (low, high, from, to) => (value) => from + ((value - low) / (high - low || 1)) * (to - from);
const bounds = (values) => values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);
const label = (x, y, text, anchor = "middle") => svgEl("text", { x, y, "text-anchor": anchor }, text);
const line = (x1, y1, x2, y2, kind = "grid") => svgEl("line", { x1, y1, x2, y2, class: kind });
const drawing = (width, height, words, ...parts) =>
  svgEl("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": words }, parts);

// Points are [time, ...], and the line is broken where more than `gap_s` lies between two.
function path(points, x, y, gap_s, kind) {
  const moves = points.map((point, at) => `${at && point[0] - points[at - 1][0] <= gap_s ? "L" : "M"}${x(point).toFixed(1)} ${y(point).toFixed(1)}`);
  return svgEl("path", { d: moves.join(""), class: kind });
}

function valuesAt(points, time_s, reach_s) {
  const after = points.findIndex((point) => point[0] >= time_s);
  const [one, other] = [points[after < 0 ? points.length - 1 : Math.max(after - 1, 0)], points[after] ?? points.at(-1)];
  if (!one || Math.min(Math.abs(one[0] - time_s), Math.abs(other[0] - time_s)) > reach_s) return null;
  const share = other[0] > one[0] ? (time_s - one[0]) / (other[0] - one[0]) : 0;
  return one.map((value, at) => value + share * (other[at] - value));
}

function curveChart(event) {
  const { curve, threshold, unit, start_s, end_s } = event.exhibit;
  const most = unit === "score" ? 1 : 20 * Math.ceil((bounds(curve.map((point) => point[1]))[1] + 1) / 20);
  const x = scaled(start_s, end_s, 30, 272), y = scaled(0, most, 196, 12), within = (time_s) => Math.min(Math.max(time_s, start_s), end_s);
  const ticks = [-4, -2, 0, 2, 4].filter((after_s) => within(event.peak_s + after_s) === event.peak_s + after_s);
  const now = line(0, 12, 0, 196, "now"), from = x(within(event.start_s));
  const chart = drawing(
    284, 220, `The ${unit === "score" ? "score" : "speed"} over the clip`,
    svgEl("rect", { x: from, y: 12, width: Math.max(x(within(event.end_s)) - from, 2), height: 184, class: "during" }),
    [0, most / 2, most].map((value) => [line(30, y(value), 272, y(value)), label(25, y(value) + 4, String(value), "end")]),
    ticks.map((after_s) => label(x(event.peak_s + after_s), 212, after_s ? `${after_s > 0 ? "+" : "−"}${Math.abs(after_s)} s` : "peak")),
    threshold != null && threshold <= 1 && [line(30, y(threshold), 272, y(threshold), "threshold"), label(34, y(threshold) - 5, `threshold ${number(threshold, 2)}`, "start")],
    path(curve, (point) => x(point[0]), (point) => y(point[1]), 1.3, "curve"),
    now,
  );
  return Object.assign(chart, { seek: (time_s) => now.setAttribute("transform", `translate(${x(within(time_s))})`) });
}

const VEHICLE_SIZES_M = { truck: [2.1, 5.5], bus: [2.5, 10.5], motorcycle: [0.8, 1.8], bicycle: [0.7, 1.7] };

// The road stays put sideways and we stay put along it, so our own lane changes show too.
function traceChart(event) {
  const { traces, ego_lateral_m } = event.exhibit, ours = (time_s) => valuesAt(ego_lateral_m, time_s, Infinity)?.[1] ?? 0;
  const centre_m = ours(event.peak_s), main = traces.filter((trace) => trace.role !== "other").flatMap((trace) => trace.points);
  const far_m = Math.min(10 * Math.ceil(Math.max(20, bounds(main.map((point) => point[2]))[1] + 5) / 10), 60);
  const half_m = Math.min(Math.max(8, bounds(main.map((point) => Math.abs(point[1])))[1] + 2), 16);
  const x = scaled(centre_m - half_m, centre_m + half_m, 36, 280), y = scaled(-5, far_m, 204, 10);
  const body = (kind, role, name) => {
    const [width_m, length_m] = VEHICLE_SIZES_M[kind] ?? [1.8, 4.3], [width, height] = [x(width_m) - x(0), y(0) - y(length_m)];
    return svgEl("g", { class: `vehicle ${role}` }, svgEl("rect", { x: -width / 2, y: -height, width, height, rx: 3 }), label(0, 4 - height / 2, name));
  };
  const shown = [...traces].reverse().map((trace) => ({ ...trace, body: body(trace.kind, trace.role, String(trace.id ?? "")) }));
  const ego = body("car", "ego", "us"), rows = [0, 1, 2, 3].map((step) => step * (far_m > 30 ? 20 : 10)).filter((range_m) => range_m <= far_m);
  const chart = drawing(
    284, 220, "The vehicles from above",
    rows.map((range_m) => [line(36, y(range_m), 280, y(range_m)), label(32, y(range_m) + 4, `${range_m} m`, "end")]),
    [-5, 5].map((side_m) => [line(x(centre_m + side_m), 10, x(centre_m + side_m), 204), label(x(centre_m + side_m), 216, `5 m ${side_m < 0 ? "left" : "right"}`)]),
    path(ego_lateral_m, (point) => x(point[1]), () => y(-1), Infinity, "trail ego"),
    shown.map((trace) => path(trace.points, (point) => x(point[1] + ours(point[0])), (point) => y(point[2]), 1.3, `trail ${trace.role}`)),
    ego, shown.map((trace) => trace.body),
  );
  const seek = (time_s) => {
    ego.setAttribute("transform", `translate(${x(ours(time_s))} ${y(-2.9)})`);
    for (const trace of shown) {
      const point = valuesAt(trace.points, time_s, 0.45);
      trace.body.setAttribute("visibility", point ? "visible" : "hidden");
      if (point) trace.body.setAttribute("transform", `translate(${x(point[1] + ours(time_s))} ${y(point[2])})`);
    }
  };
  return Object.assign(chart, { seek });
}

const SIGNS = { critical: "M0 -7L7 0L0 7L-7 0Z", warning: "M0 -7L7 6L-7 6Z", info: "M-3 0a3 3 0 1 0 6 0a3 3 0 1 0 -6 0" };

function routeChart(trip) {
  const { route } = trip, [[west, east], [south, north]] = [1, 2].map((at) => bounds(route.map((point) => point[at])));
  const perMetre = Math.min(240 / Math.max(east - west, 60), 160 / Math.max(north - south, 40));
  const x = (point) => 142 + (point[1] - (west + east) / 2) * perMetre, y = (point) => 100 - (point[2] - (south + north) / 2) * perMetre;
  const gap_s = Math.max(20, (4 * trip.duration_s) / route.length), magnitude = 10 ** Math.floor(Math.log10(90 / perMetre));
  const bar_m = magnitude * [5, 2, 1].find((times) => times * magnitude * perMetre <= 90);
  const marks = standing(trip.events).reverse().map((event) => {
    const point = valuesAt(route, event.video.trip_s + event.peak_s, gap_s);
    const sign = point && svgEl("path", { d: SIGNS[event.severity], class: `pin ${event.severity}`, transform: `translate(${x(point)} ${y(point)})` });
    return sign && svgEl("a", { href: eventLink(event), tabindex: -1 }, svgEl("title", {}, event.sentence), sign);
  });
  return drawing(
    284, 220, "The route, with north at the top",
    path(route, x, y, gap_s, "route"),
    svgEl("circle", { cx: x(route[0]), cy: y(route[0]), r: 4, class: "start" }), label(x(route[0]), y(route[0]) + 17, "start"),
    marks,
    line(10, 212, 10 + bar_m * perMetre, 212, "scale"), label(15 + bar_m * perMetre, 216, bar_m < 1000 ? `${bar_m} m` : `${bar_m / 1000} km`, "start"),
    label(274, 216, "N ↑", "end"),
  );
}

// `weeks` are [Monday, rate or null]. A week with no footage is left empty, and one with no events gets a stub.
function trendChart(weeks, most) {
  const step = Math.min(168 / weeks.length, 24), y = scaled(0, most || 1, 32, 2);
  const words = ([monday, value]) => `Week of ${day(monday)}: ${value == null ? "no footage" : `${rate(value)} an hour`}`;
  const bars = weeks.map((week, at) => week[1] != null &&
    svgEl("rect", { x: at * step + 1, y: y(week[1]), width: step - 3, height: 34 - y(week[1]), class: at === weeks.length - 1 ? "bar latest" : "bar" }, svgEl("title", {}, words(week))));
  const width = step * weeks.length, chart = drawing(width, 36, weeks.map(words).join(". "), line(0, 35, width, 35), bars);
  return filled(chart, { style: `width:min(${width}px,95%)` }, []);
}
