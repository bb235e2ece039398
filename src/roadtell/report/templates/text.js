// The data, and the making of elements and words. Text only ever goes into the page as text nodes and attributes.

const data = JSON.parse(document.getElementById("data").textContent);
const SEVERITIES = ["critical", "warning", "info"];
const GROUPS = { ours: "Our driving", cabin: "In the cabin", to_us: "Done to us", around: "Around us" };
const byId = (id) => document.getElementById(id);

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...children.flat(Infinity).filter((child) => child !== false && child != null && child !== ""));
  return node;
}
const el = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svgEl = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const show = (node, ...children) => (node.replaceChildren(), filled(node, {}, children));

const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);

const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const title = (label) => capital(label.replaceAll("_", " "));
const number = (value, digits = 0) => value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
const joined = (...parts) => parts.filter(Boolean).join(" · ");

function clock(time_s) {
  const whole = Math.floor(Math.abs(time_s)), two = (value) => String(value).padStart(2, "0");
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  return `${time_s <= -1 ? "−" : ""}${hours ? `${hours}:${two(minutes)}` : minutes}:${two(whole % 60)}`;
}

function duration(time_s) {
  if (time_s < 59.5) return `${number(time_s, time_s < 9.95 && time_s > 0 ? 1 : 0)} s`;
  const seconds = Math.round(time_s), minutes = Math.round(time_s / 60);
  if (minutes < 10) return `${Math.floor(seconds / 60)} min${seconds % 60 ? ` ${seconds % 60} s` : ""}`;
  return minutes < 60 ? `${minutes} min` : `${number(Math.floor(minutes / 60))} h${minutes % 60 ? ` ${minutes % 60} min` : ""}`;
}

// A camera's clock has no zone. Taking it for UTC keeps the reader's own zone from moving it.
const stamp = (text, later_s = 0) => new Date(Date.parse(`${text}Z`) + 1000 * later_s);
const dayFormat = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", year: "numeric", timeZone: "UTC" });
const day = (date) => dayFormat.format(date);
const hour = (date, seconds = true) => date.toISOString().slice(11, seconds ? 19 : 16);

const badge = (severity) => el("span", { class: `badge ${severity}` }, el("i", { class: "sign" }), capital(severity));
const eventLink = (event) => `#event-${event.id}`;
const when = (event) => (event.time ? `${day(stamp(event.time))}, ${hour(stamp(event.time))}` : `${event.video.name} at ${clock(event.peak_s)}`);

const trips = new Map(data.trips.map((trip) => [trip.id, { ...trip, videos: [], events: [] }]));
for (const video of data.videos) trips.get(video.trip)?.videos.push(video);
for (const trip of trips.values()) {
  trip.name = trip.started ? `${day(stamp(trip.started))}, ${hour(stamp(trip.started), false)}` : trip.videos[0].name;
}
data.events.forEach((event, rank) => {
  Object.assign(event, { rank, video: data.videos[event.video] });
  event.trip = trips.get(event.video.trip);
  event.trip?.events.push(event);
});
const events = new Map(data.events.map((event) => [event.id, event]));
const footage = data.videos.filter((video) => video.status !== "failed");
