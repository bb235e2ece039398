"use strict";

const POLL_MS = 150;
const cameras = document.getElementById("cameras");

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function styled(made, style) {
  Object.assign(made.style, style);
  return made;
}

const percent = (share) => `${100 * share}%`;
const words = (label) => label.replaceAll("_", " ");
const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

function box({ xyxy: [left, top, right, bottom], words: name, label }, [width, height]) {
  const made = element("div", label ? "box acting" : "box", element("span", "", label ? `${words(label)}: ${name}` : name));
  return styled(made, {
    left: percent(left / width),
    top: percent(top / height),
    width: percent((right - left) / width),
    height: percent((bottom - top) / height),
  });
}

function scoreRow([label, score, threshold]) {
  const bar = element("div", threshold !== null && score >= threshold ? "bar over" : "bar");
  bar.append(styled(element("i", ""), { width: percent(score ?? 0) }));
  if (threshold !== null) bar.append(styled(element("b", ""), { left: percent(threshold) }));
  return [element("span", "", words(label)), bar, element("span", "quiet", score === null ? "–" : score.toFixed(2))];
}

function showCamera(state, place) {
  if (!cameras.children[place]) cameras.append(document.getElementById("camera").content.cloneNode(true));
  const part = (selector) => cameras.children[place].querySelector(selector);
  const trouble = state.trouble ?? (state.picture ? null : "waiting for a picture");
  part("h2").replaceChildren(`${state.camera} `, element("span", "quiet", state.source));
  Object.assign(part(".trouble"), { hidden: !trouble, textContent: `Not judged: ${trouble}` });
  if (!state.picture) return;
  Object.assign(part("img"), { hidden: false, src: `data:image/jpeg;base64,${state.picture}` });
  part(".boxes").replaceChildren(...state.boxes.map((one) => box(one, state.size)));
  part(".scores").replaceChildren(...state.scores.flatMap(scoreRow));
  part(".pace").textContent = `${clock(state.time_s)} · 95% scored within ${state.delay_s} s · ${state.dropped} dropped`;
}

function eventRow(event) {
  const text = element("span", "", event.text, element("span", "quiet", event.state === "end" ? "" : " Going on."));
  return element("li", "", element("span", "quiet", clock(event.peak_s)), element("span", event.severity, event.severity), text);
}

async function poll() {
  let status = "live";
  try {
    const state = await (await fetch("state")).json();
    state.cameras.forEach(showCamera);
    document.getElementById("events").replaceChildren(...state.events.map(eventRow));
  } catch {
    status = "has stopped";
    for (const one of cameras.querySelectorAll(".trouble")) Object.assign(one, { hidden: false, textContent: "Not live" });
  }
  document.getElementById("status").textContent = status;
  setTimeout(poll, status === "live" ? POLL_MS : 10 * POLL_MS);
}

poll();
