// What the reviewer decided. It is kept in the browser at once, and in a file on request.

const STORED = "roadtell-verdict-", SAVED = `roadtell-saved-${location.pathname}`;
const verdicts = new Map(); // by the id of the event that each was first given on
const inPage = new Map(data.verdicts.map((verdict) => [verdict.event, verdict.decided]));
let savedAt = 0, storageWorks = true;

function withStorage(use) {
  try {
    use(localStorage);
  } catch {
    storageWorks = false;
  }
}

const decidedAt = (verdict) => Date.parse(verdict.decided);

function loadVerdicts() {
  const recordings = new Set(data.videos.map((video) => video.recording)), found = [...data.verdicts];
  withStorage((storage) => {
    savedAt = Number(storage.getItem(SAVED));
    const stored = Object.keys(storage).filter((key) => key.startsWith(STORED)).map((key) => JSON.parse(storage.getItem(key)));
    found.push(...stored.filter((verdict) => recordings.has(verdict.recording)));
  });
  for (const verdict of found.sort((one, other) => decidedAt(one) - decidedAt(other))) verdicts.set(verdict.event, verdict);
  // Other thresholds or another model move an event a little, and its verdict goes with it.
  const homeless = Map.groupBy([...verdicts.values()].filter((one) => !events.has(one.event)), (one) => one.recording);
  for (const event of data.events) {
    const fitting = [verdicts.get(event.id), ...(homeless.get(event.video.recording) ?? []).filter((one) => isSameMoment(one, event))];
    applyVerdict(event, fitting.filter(Boolean).sort((one, other) => decidedAt(other) - decidedAt(one))[0]);
  }
}

function isSameMoment(verdict, event) {
  if (verdict.label !== event.label || verdict.start_s > event.end_s || verdict.end_s < event.start_s) return false;
  const [one, other] = [verdict.agent?.box_xyxy, event.agent?.box_xyxy];
  if (!one || !other) return verdict.agent?.kind === event.agent?.kind;
  // Ids can change when a video is analysed again, and boxes move between two peaks, so either will do.
  const shared = (low, high) => Math.min(one[high], other[high]) - Math.max(one[low], other[low]);
  const most = (low, high) => Math.max(one[high] - one[low], other[high] - other[low]);
  return verdict.agent.id === event.agent.id || (shared(0, 2) > 0.6 * most(0, 2) && shared(1, 3) > 0.6 * most(1, 3));
}

function applyVerdict(event, verdict) {
  event.state = verdict?.verdict ?? "undecided";
  event.kind = verdict?.new_label ?? event.label;
}

function decide(event, decision, new_label = null) {
  const { id, camera, label, start_s, peak_s, end_s, agent, video } = event;
  const latest = Math.max(Date.now(), verdicts.has(id) ? decidedAt(verdicts.get(id)) + 1 : 0); // another's clock may be ahead
  const verdict = {
    event: id, recording: video.recording, video: video.path, camera, label, start_s, peak_s, end_s, agent,
    verdict: decision, new_label, decided: new Date(latest).toISOString(),
  };
  verdicts.set(id, verdict);
  applyVerdict(event, verdict);
  withStorage((storage) => storage.setItem(STORED + id, JSON.stringify(verdict)));
}

const unsavedCount = () => [...verdicts.values()].filter((one) => inPage.get(one.event) !== one.decided && decidedAt(one) > savedAt).length;

function saveVerdicts() {
  // Training finds the saved steps by this folder, wherever the browser puts the file.
  const folder = decodeURIComponent(location.pathname).replace(/[^/]*$/, "").replace(/^\/(?=[A-Za-z]:)/, "");
  const content = { format: data.verdicts_format, results: location.protocol === "file:" ? folder : null, verdicts: [...verdicts.values()] };
  const href = URL.createObjectURL(new Blob([JSON.stringify(content, null, 1)], { type: "application/json" }));
  el("a", { href, download: "verdicts.json" }).click();
  savedAt = [...verdicts.values()].reduce((latest, one) => Math.max(latest, decidedAt(one)), 0);
  withStorage((storage) => storage.setItem(SAVED, savedAt));
}

const verdictWords = (event) =>
  ({ confirmed: "✓ Confirmed", dismissed: "✕ Dismissed", relabelled: `→ ${title(event.kind)}` })[event.state] ?? "";
