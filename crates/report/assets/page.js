// What all reports share. Users' text reaches the page only as text nodes, never as markup.

const byId = (id) => document.getElementById(id);
const data = await unpack(byId("data").textContent);
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
const range = (count) => Array.from({ length: count }, (_, index) => index);

/** Reads JSON, or JSON in gzip in Base64. */
function unpack(text) {
  if ("[{".includes(text[0])) return JSON.parse(text);
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** The first index from `low` on for which `isBefore` is false. */
function bisect(low, high, isBefore) {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (isBefore(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}

const wholeNumbers = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const format = {
  count: (value) => wholeNumbers.format(value),
  counted: (count, noun) => `${format.count(count)} ${noun}${count === 1 ? "" : "s"}`,
  number: (value) => (Math.abs(value) >= 1e4 ? format.count(value) : String(Number(value.toPrecision(4)))),
  percent: (share) => `${Number((share * 100).toPrecision(3))}%`,
  dollars: (value) => `$${value.toFixed(value !== 0 && value < 1 ? 4 : 2)}`,
  rate(bytes) {
    const power = clamp(Math.floor(Math.log10(bytes) / 3), 0, 4);
    return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB", "TB"][power]}/s`;
  },
};

/** Round values from `low` to `high`, about `count` of them, and the step between them. */
function roundTicks(low, high, count) {
  const least = (high - low) / Math.max(count, 1);
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= least * 0.999);
  const first = Math.ceil(low / step);
  const values = range(clamp(Math.floor(high / step) - first + 1, 0, 100) || 0).map((n) => (first + n) * step);
  return { step, values };
}

/** The page's colours, for canvases, which cannot read the style sheet. */
const theme = {
  listeners: [],
  read() {
    const probe = document.body.appendChild(element("i"));
    for (const name of ["paper", "ink", "faint", "line", "leased", "accent", "bad"]) {
      probe.style.color = `var(--${name})`;
      this[name] = getComputedStyle(probe).color;
    }
    probe.remove();
    this.listeners.forEach((listener) => listener());
  },
  font: (size, weight = 400) => `${weight} ${size}px system-ui, "Segoe UI", Helvetica, Arial, sans-serif`,
};
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.addEventListener("change", () => theme.read());
byId("theme").onclick = () => {
  const { dataset } = document.documentElement;
  dataset.theme = (dataset.theme ? dataset.theme === "dark" : prefersDark.matches) ? "light" : "dark";
  theme.read();
};
theme.read();

/** Clears a canvas, sizes it for the screen, and returns a pen that works in CSS pixels. */
function penFor(canvas, height) {
  const size = [canvas.clientWidth, height].map((length) => Math.round(length * devicePixelRatio));
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  canvas.style.height = `${height}px`;
  const pen = canvas.getContext("2d");
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.textBaseline = "middle";
  return pen;
}

function write(pen, text, x, y, { colour = theme.faint, size = 11, weight = 400, align = "left" } = {}) {
  Object.assign(pen, { fillStyle: colour, font: theme.font(size, weight), textAlign: align });
  pen.fillText(text, x, y);
}

function fill(pen, colour, x, y, width, height) {
  pen.fillStyle = colour;
  pen.fillRect(x, y, width, height);
}

const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1).toWellFormed()}…` : text);

/** Calls `draw` before the next frame, once however often the result is called. */
function oncePerFrame(draw) {
  let isAsked = false;
  return () => {
    if (isAsked) return;
    isAsked = true;
    requestAnimationFrame(() => {
      isAsked = false;
      draw();
    });
  };
}

function swatch(colour, shape = "") {
  return element("i", { className: `swatch ${shape}`, style: colour ? `background: ${colour}` : "" });
}

/** A title over rows of a name, a value and perhaps a colour. Rows that are false are left out. */
function card({ title, rows }) {
  const row = ([name, value, colour]) =>
    element("div", {}, element("dt", {}, colour ? swatch(colour) : "", name), element("dd", {}, shortened(String(value), 600)));
  return [element("strong", {}, shortened(title, 600)), element("dl", {}, ...rows.filter(Boolean).map(row))];
}

/** Shows a card beside the pointer, or hides it if there is none. */
function showTooltip(content, event) {
  const tooltip = byId("tooltip");
  tooltip.hidden = !content;
  if (!content) return;
  tooltip.replaceChildren(...card(content));
  const beside = (at, size, room) => `${Math.max(4, at + size + 24 < room ? at + 14 : at - size - 14)}px`;
  Object.assign(tooltip.style, { left: 0, top: 0 });
  const { offsetWidth, offsetHeight } = tooltip;
  tooltip.style.left = beside(event.clientX, offsetWidth, innerWidth);
  tooltip.style.top = beside(event.clientY, offsetHeight, innerHeight);
}
addEventListener("scroll", () => showTooltip(null));
