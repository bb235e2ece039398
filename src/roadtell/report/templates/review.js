// The list of events, its filters, and going through it.

const ROWS_A_PAGE = 100, MOST_PRINTED = 40;
const startOf = (event) => [event.trip?.started ?? "", event.trip?.id ?? "", event.video.trip_s + event.peak_s];
const byTime = (one, other) => startOf(one).map((value, at) => (value > startOf(other)[at]) - (value < startOf(other)[at])).find(Boolean) ?? 0;
const ORDERS = {
  worst: ["Worst first", (one, other) => one.rank - other.rank],
  newest: ["Newest first", (one, other) => byTime(other, one)],
  oldest: ["Oldest first", byTime],
  doubtful: ["Least confident first", (one, other) => one.confidence - other.confidence],
};
const distinct = (value) => [...new Set(data.events.map(value).filter(Boolean))].sort();
// For each: its name, its choices as [value, words], and whether an event fits a choice.
const FILTERS = {
  severity: ["Any severity", () => [["serious", "Serious"], ...SEVERITIES.map((one) => [one, capital(one)])], (event, value) => (value === "serious" ? isSerious(event) : event.severity === value)],
  group: ["Anyone", () => Object.entries(GROUPS).filter(([group]) => data.events.some((event) => event.group === group)), (event, value) => event.group === value],
  kind: ["Any kind", () => distinct((event) => event.kind).map((one) => [one, title(one)]), (event, value) => event.kind === value],
  driver: ["Any driver", () => distinct((event) => event.video.driver).map((one) => [one, one]), (event, value) => event.video.driver === value],
  vehicle: ["Any vehicle", () => distinct((event) => event.video.vehicle).map((one) => [one, one]), (event, value) => event.video.vehicle === value],
  trip: ["Any trip", () => (trips.size > 1 ? tripsInOrder.filter((trip) => trip.events.length).map((trip) => [trip.id, joined(trip.name, trip.driver)]) : []), (event, value) => event.video.trip === value],
  state: ["Any verdict", () => [["undecided", "Not reviewed"], ...["confirmed", "dismissed", "relabelled"].map((one) => [one, capital(one)])], (event, value) => event.state === value],
};
let chosen = {}, listed = [], rowsShown = ROWS_A_PAGE, current = null;
const undoable = []; // [event, its verdict and label before]

function showFilters() {
  const option = (name) => ([value, words]) => el("option", { value, selected: chosen[name] === value }, words);
  const select = (name, words, options) => el("select", { name, "aria-label": words, class: name !== "order" && chosen[name] && "chosen" }, options.map(option(name)));
  show(byId("filters"),
    el("input", { type: "search", name: "words", placeholder: "Search", "aria-label": "Search", value: chosen.words ?? "" }),
    Object.entries(FILTERS).map(([name, [any, choices]]) => choices().length > 0 && select(name, any, [["", any], ...choices()])),
    select("order", "Order", Object.entries(ORDERS).map(([value, [words]]) => [value, words])),
    el("button", { type: "button", onclick: () => setFilters({}) }, "Clear"));
}

function setFilters(choices) {
  chosen = { order: chosen.order, ...choices };
  showFilters();
  filterEvents();
}

const wordsOf = (event) => (event.words ??= [
  event.sentence, title(event.label), event.severity, GROUPS[event.group], event.video.path, event.video.driver, event.video.vehicle,
  event.time, event.time && when(event), event.id, ...event.doings.map((doing) => doing[2]),
].join(" ").toLowerCase());

function filterEvents() {
  const words = (chosen.words ?? "").toLowerCase().split(/\s+/).filter(Boolean), active = Object.entries(FILTERS).filter(([name]) => chosen[name]);
  const says = (event, word) => wordsOf(event).includes(word) || event.kind.toLowerCase().includes(word);
  listed = data.events
    .filter((event) => active.every(([name, filter]) => filter[2](event, chosen[name])) && words.every((word) => says(event, word)))
    .sort(ORDERS[chosen.order ?? "worst"][1]);
  rowsShown = ROWS_A_PAGE;
  if (!listed.includes(current)) showDetail((current = listed[0] ?? null));
  showList();
}

function showList() {
  // A link may lead to the ten thousandth event, so the rows begin near the open one.
  const first = Math.max(listed.indexOf(current) + 20 - rowsShown, 0), rows = listed.slice(first, first + rowsShown);
  const more = (words) => el("li", {}, el("button", { type: "button", class: "more", onclick: () => ((rowsShown += 4 * ROWS_A_PAGE), showList()) }, words));
  const row = (event) => el("li", {}, el("a", { class: `row ${event.severity} ${event.state}`, href: eventLink(event), "aria-current": event === current && "true" },
    el("i", { class: "sign", role: "img", "aria-label": event.severity }),
    el("span", {}, event.sentence),
    el("span", { class: "quiet" }, joined(when(event), event.video.driver), " ", el("b", {}, verdictWords(event)))));
  const list = byId("list"), { scrollTop } = list;
  show(list, first > 0 && more("Show earlier"), rows.map(row), first + rows.length < listed.length && more("Show more"));
  list.scrollTop = scrollTop;
  byId("matches").textContent = listed.length === data.events.length ? count(listed.length, "event") : `${number(listed.length)} of ${count(data.events.length, "event")}`;
}

function openEvent(event, plays) {
  if (!listed.includes(event)) (current = event), setFilters({});
  showDetail((current = event));
  showList();
  const list = byId("list"), row = list.querySelector("[aria-current]");
  list.scrollTop = Math.min(Math.max(list.scrollTop, row.offsetTop + row.offsetHeight - list.clientHeight), row.offsetTop);
  if (plays) play(byId("detail").querySelector("video"));
}

function move(by) {
  const event = listed[listed.indexOf(current) + by];
  if (event) history.replaceState(null, "", eventLink(event)), openEvent(event, true);
}

// The list is not filtered again, so that an event does not vanish under the reviewer's hand.
function judge(decision, new_label = null, goesOn = false) {
  if (!current) return;
  undoable.push([current, current.state, current.state === "relabelled" ? current.kind : null]);
  decide(current, decision, new_label);
  showVerdict();
  if (goesOn) move(1);
}

function undo() {
  const [event, decision, new_label] = undoable.pop() ?? [];
  if (event) decide(event, decision, new_label), history.replaceState(null, "", eventLink(event)), openEvent(event, false), showVerdict();
}

function showVerdict() {
  const top = byId("review").getBoundingClientRect().top;
  show(byId("caption"), caption(current));
  byId("verdict").replaceWith(verdictButtons(current));
  showFilters(), showList(), showSummaries();
  scrollBy(0, byId("review").getBoundingClientRect().top - top); // what is above may have changed its height
}

function showProgress() {
  const unsaved = unsavedCount(), decided = data.events.filter((event) => event.state !== "undecided").length;
  const kept = storageWorks ? "only in this browser" : "will be lost when this page closes";
  byId("progress").textContent = joined(`${number(decided)} of ${number(data.events.length)} reviewed`, unsaved > 0 && `${count(unsaved, "verdict")} ${kept}`);
  byId("save").disabled = !verdicts.size;
  byId("save").classList.toggle("chosen", unsaved > 0);
}

function showPrinted() {
  const kept = chosen.state === "dismissed" ? listed : standing(listed);
  show(byId("printed"),
    el("p", { class: "quiet" }, `${kept.length > MOST_PRINTED ? `The first ${MOST_PRINTED} of ` : ""}${count(kept.length, "event")}, as filtered and sorted on the screen.`),
    kept.slice(0, MOST_PRINTED).map(printedCard));
}
