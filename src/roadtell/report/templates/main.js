// Draws the page, and listens.

function showSummaries() {
  showOverview(), showPeople(), showTrips(), showProgress();
}

function followLink(plays) {
  const event = events.get(location.hash.replace("#event-", ""));
  if (!event) return;
  openEvent(event, plays);
  const { top, bottom } = byId("detail").firstElementChild.getBoundingClientRect();
  if (top < 0 || bottom > innerHeight) byId(innerWidth < 900 ? "detail" : "review").scrollIntoView();
}

const save = () => verdicts.size && (saveVerdicts(), showProgress());
const KEYS = {
  j: () => move(1),
  k: () => move(-1),
  c: () => judge("confirmed", null, true),
  d: () => judge("dismissed", null, true),
  r: () => (byId("relabel")?.focus(), byId("relabel")?.showPicker?.()),
  u: undo,
  p: (video = byId("detail").querySelector("video")) => (video?.paused ? play(video) : video?.pause()),
  s: save,
  "/": () => byId("filters").elements.words.focus(),
};

addEventListener("keydown", (press) => {
  const { target } = press, action = KEYS[press.key.toLowerCase()];
  if (target.matches("input, select")) return void (["Escape", "Enter"].includes(press.key) && target.matches("input") && target.blur());
  if (!action || press.ctrlKey || press.metaKey || press.altKey || (press.repeat && !"jk".includes(press.key))) return;
  press.preventDefault();
  const { top, bottom } = byId("detail").getBoundingClientRect();
  // No verdict is given on an event that is out of sight.
  if (top > innerHeight - 200 || bottom < 200) byId("review").scrollIntoView();
  if (!(top > innerHeight - 200 || bottom < 200) || !"cd".includes(press.key.toLowerCase())) action();
});
addEventListener("hashchange", () => followLink(true));
addEventListener("click", ({ target }) => target.closest("a")?.getAttribute("href") === location.hash && followLink(true));
addEventListener("storage", () => (loadVerdicts(), showList(), showSummaries())); // from another tab
addEventListener("beforeprint", showPrinted);
addEventListener("beforeunload", (leaving) => !storageWorks && unsavedCount() && leaving.preventDefault());
byId("filters").addEventListener("submit", (sent) => sent.preventDefault());
byId("filters").addEventListener("input", ({ target }) => {
  chosen[target.name] = target.value;
  if (target.matches("select")) target.classList.toggle("chosen", target.name !== "order" && target.value !== ""), matchMedia("(hover)").matches && target.matches(":hover") && target.blur();
  filterEvents();
});
byId("save").addEventListener("click", save);
byId("print").addEventListener("click", () => print());

loadVerdicts();
showSummaries();
showGaps();
setFilters({});
if (!current) showDetail(null);
followLink(false);
