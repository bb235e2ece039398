// Rates and weekly trends for each driver and each vehicle.

const WEEKS_SHOWN = 12;

function peopleTable(role) {
  const byName = Map.groupBy(footage, (video) => video[role]), kept = Map.groupBy(standing(data.events), (event) => event.video[role]);
  if (![...byName.keys()].some(Boolean)) return null;
  const [first, last] = bounds(footage.map(weekOf).filter((week) => week != null));
  const weeks = Array.from({ length: Math.min(last - first + 1, WEEKS_SHOWN) }, (_, back) => last - back).reverse();
  const rows = [...byName].map(([name, videos]) => {
    const list = kept.get(name) ?? [], filmed = Map.groupBy(videos, weekOf), found = Map.groupBy(list, (event) => weekOf(event.video));
    const series = [ourRate, theirRate].map((measure) => ({
      all: measure(list, videos),
      weekly: weeks.map((week) => [mondayOf(week), measure(found.get(week) ?? [], filmed.get(week) ?? [])]),
    }));
    return { name, videos, series };
  });
  const most = bounds(rows.flatMap((row) => row.series.flatMap((one) => one.weekly.map((week) => week[1] ?? 0))))[1];
  const cell = ({ all, weekly }) => {
    const [before, latest] = weekly.filter((week) => week[1] != null).slice(-2).map((week) => rate(week[1]));
    return el("td", {}, el("div", { class: "trend" }, el("b", {}, rate(all)), weeks.length > 0 && trendChart(weekly, most), latest && el("span", { class: "quiet" }, `${before} → ${latest}`)));
  };
  const row = ({ name, videos, series }) => el("tr", {},
    el("th", { scope: "row" }, name ? el("a", { href: "#review", onclick: () => setFilters({ [role]: name }) }, name) : "Not named",
      el("span", { class: "quiet" }, joined(duration(drivenSeconds(videos)), count(new Set(videos.map((video) => video.trip)).size, "trip")))),
    series.map(cell));
  rows.sort((one, other) => !one.name - !other.name || other.series[0].all - one.series[0].all);
  return el("div", { class: "panel" },
    el("table", { class: "people", "data-role": role },
      el("thead", {}, el("tr", {}, [capital(role), "By our driver, an hour", "Done to us, an hour"].map((heading) => el("th", { scope: "col" }, heading)))),
      el("tbody", {}, rows.map(row))),
    weeks.length > 0 && el("p", { class: "quiet" }, `Serious events. A bar for each week from ${day(mondayOf(weeks[0]))}, all on one scale; the arrow compares the last two weeks driven.`));
}

function showPeople() {
  const tables = ["driver", "vehicle"].map(peopleTable).filter(Boolean);
  byId("people").hidden = document.querySelector("nav a[href='#people']").hidden = !tables.length;
  show(byId("people"), el("h2", {}, "Drivers and vehicles"), tables);
}
