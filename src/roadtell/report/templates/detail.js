// One event in full: its clips, the reviewer's buttons, and why it was raised.

const figure = (caption, ...content) => el("figure", {}, el("figcaption", {}, caption), content);
const pairs = (list) => el("dl", {}, list.map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value))));

function reasons(event) {
  const { exhibit, influences } = event, others = event.in_view - influences.length;
  const charts = [
    event.camera === "road" && exhibit?.ego_lateral_m.length > 0 && ["From above", traceChart(event)],
    exhibit?.curve.length > 0 && [exhibit.unit === "score" ? `Score for ${title(event.label).toLowerCase()}` : "Our speed, km/h", curveChart(event)],
  ].filter(Boolean);
  const seek = (time_s) => charts.forEach(([, chart]) => chart.seek(time_s));
  const ranking = influences.length > 0 && figure("Score lost without each vehicle",
    el("ol", { class: "influences" }, influences.map(([kind, id, drop]) =>
      el("li", {}, el("span", {}, `${capital(kind)} ${id}`), el("i", { style: `width:${100 * Math.max(drop, 0)}%` }), el("b", {}, number(Math.round(100 * drop) / 100 + 0, 2))))),
    others > 0 && el("p", { class: "quiet" }, `and by no more for ${count(others, "other")} in view`));
  const facts = [
    event.evidence.length > 0 && figure("Measured", pairs(event.evidence)),
    event.doings.length > 0 && figure("The driver meanwhile", pairs(event.doings.map(([start_s, end_s, words]) => [`for ${duration(end_s - start_s)}`, capital(words)]))),
    ranking,
  ].filter(Boolean);
  seek(event.peak_s);
  return Object.assign(el("div", { class: "reasons" }, charts.map(([caption, chart]) => figure(caption, chart)), facts.length > 0 && el("div", { class: "facts" }, facts)), { seek });
}

function clips(event, seek) {
  const { exhibit } = event;
  if (!exhibit?.clip) {
    return el("div", { class: "clips" }, exhibit?.picture ? picture(event) : el("p", { class: "no-picture" }, "No clip: the video was gone, or it was watched live and this is no warning."));
  }
  const video = (src, attributes) => Object.assign(el("video", { src, playsinline: true, preload: "auto", ...attributes }), { muted: true });
  const own = video(exhibit.clip, { controls: true, loop: true, poster: exhibit.picture, "aria-label": `Clip of the ${event.camera}` });
  const beside = exhibit.beside && video(exhibit.beside, { class: "beside", "aria-label": "The other camera at the same time" });
  let frame = 0;
  const follow = () => {
    cancelAnimationFrame(frame);
    if (!own.isConnected) return;
    seek(exhibit.start_s + own.currentTime);
    if (beside) {
      if (Math.abs(beside.currentTime - own.currentTime) > (own.paused ? 0.01 : 0.25) && !beside.seeking) beside.currentTime = own.currentTime;
      beside.playbackRate = own.playbackRate;
      if (beside.paused !== own.paused && !beside.ended) own.paused ? beside.pause() : play(beside);
    }
    if (!own.paused) frame = requestAnimationFrame(follow);
  };
  for (const name of ["play", "pause", "seeked"]) own.addEventListener(name, follow);
  // Until it is played, the poster shows the peak, so the other camera does too.
  beside?.addEventListener("loadedmetadata", () => own.paused && (beside.currentTime = event.peak_s - exhibit.start_s), { once: true });
  own.addEventListener("error", () => own.replaceWith(picture(event))); // the page was sent without its folder
  beside?.addEventListener("error", () => beside.remove());
  return el("div", { class: "clips" }, own, beside);
}

const play = (video) => video?.play().catch(() => {}); // it is refused if the next event is opened first

function verdictButtons(event) {
  const button = (decision, words) => el("button",
    { type: "button", class: decision, "aria-pressed": String(event.state === decision), onclick: () => judge(event.state === decision ? "undecided" : decision) }, words);
  const known = [...(data.labels[event.camera] ?? []), ...data.events.filter((one) => one.camera === event.camera).map((one) => one.kind)];
  const relabel = ({ target }) => judge(target.value ? "relabelled" : "undecided", target.value || null);
  return el("div", { id: "verdict", class: "verdict" },
    button("confirmed", "✓ Confirm"), button("dismissed", "✕ Dismiss"),
    el("select", { id: "relabel", class: event.state === "relabelled" && "chosen", "aria-label": "Relabel as", onchange: relabel },
      el("option", { value: "" }, "Relabel as…"),
      [...new Set(known)].filter((kind) => kind !== event.label).map((kind) => el("option", { value: kind, selected: kind === event.kind }, title(kind)))),
    el("span", { class: "steps" },
      el("button", { type: "button", "aria-label": "Previous event", onclick: () => move(-1) }, "←"),
      el("button", { type: "button", "aria-label": "Next event", onclick: () => move(1) }, "→")));
}

const caption = (event) => [
  el("p", { class: "kicker" }, badge(event.severity), el("span", {}, joined(GROUPS[event.group], title(event.label), `confidence ${number(event.confidence, 2)}`)), el("b", {}, verdictWords(event))),
  el("h3", {}, event.sentence),
  event.change && el("p", {}, event.change),
  el("p", { class: "quiet" },
    joined(event.time && when(event), event.video.driver, event.video.vehicle, `${event.video.name} at ${clock(event.peak_s)}`, `lasts ${duration(event.end_s - event.start_s)}`),
    el("span", { class: "link" }, " · ", el("a", { href: eventLink(event) }, "Link"))),
];

function showDetail(event) {
  const detail = byId("detail");
  for (const video of detail.querySelectorAll("video")) video.pause(), video.removeAttribute("src"), video.load(); // frees its decoder
  detail.dataset.event = event?.id ?? "";
  if (!event) return show(detail, el("p", { class: "quiet empty" }, data.events.length ? "No event fits these filters." : "There are no events to review."));
  const why = reasons(event);
  show(detail, clips(event, why.seek), el("div", { class: "about" }, el("div", { id: "caption" }, caption(event)), verdictButtons(event), why));
}

const printedCard = (event) => el("article", { class: "panel card" }, picture(event), el("div", {}, caption(event)), reasons(event));
