// Draws the samples, an item and its voters. The server chooses every place and every region's label.
// The figure takes a "draw" event with the item's query, and sends a "point" event with a click's values.

const MOST_IN_LEGEND = 26;
const MOST_IN_LONG_LEGEND = 8;
// From low to high, in even steps of lightness.
const RAMP = ["#f2c53d", "#6cc061", "#1f9a8a", "#356a9c", "#55308a"];
const dark = matchMedia("(prefers-color-scheme: dark)");

class Plot {
  #asked = 0;
  #chosen = false;

  constructor(figure) {
    this.figure = figure;
    this.canvas = figure.querySelector(".canvas");
    this.legend = figure.querySelector(".legend");
    this.caption = figure.querySelector("figcaption");
    this.choices = figure.querySelector("form");
    figure.hidden = false;
    figure.addEventListener("draw", ({ detail }) => this.draw(detail));
    this.choices?.addEventListener("change", () => {
      this.#chosen = true;
      this.draw(this.query);
    });
    this.canvas.addEventListener("click", (event) => this.#click(event));
    dark.addEventListener("change", () => this.data && this.#render());
  }

  async draw(query) {
    this.query = query;
    const turn = ++this.#asked;
    this.figure.setAttribute("aria-busy", "true");
    const [data] = await Promise.all([this.#fetch(), this.#library()]).catch(() => [null]);
    if (turn !== this.#asked) return;
    this.data = data;
    this.canvas.hidden = !data;
    if (data && this.choices && !this.#chosen) this.#showChoice(data.fields);
    for (const axis of this.figure.querySelectorAll("[data-axis]")) axis.hidden = this.choices.elements.view.value === "projection";
    this.legend.hidden = !data;
    if (data) await this.#render();
    else this.caption.textContent = "The plot could not be loaded.";
    if (turn === this.#asked) this.figure.setAttribute("aria-busy", "false");
  }

  // Until the user chooses, the server picks the view that suits the item.
  #showChoice(fields) {
    const { view, x, y } = this.choices.elements;
    view.value = fields.length ? "features" : "projection";
    if (fields.length) [x.value, y.value] = fields;
  }

  async #fetch() {
    const view = new URLSearchParams(this.#chosen ? new FormData(this.choices) : "");
    const response = await fetch(`${this.figure.dataset.url}?${view}`, {
      method: "POST",
      body: new URLSearchParams(this.query),
      headers: { "X-CSRFToken": document.querySelector("#item [name=csrfmiddlewaretoken]").value, "HX-Request": "true" },
    });
    return response.ok ? response.json() : null;
  }

  #library() {
    return (this.loading ??= new Promise(async (onload, reject) => {
      const onerror = () => {
        this.loading = null;
        reject();
      };
      await shown();
      document.head.append(Object.assign(document.createElement("script"), { src: this.figure.dataset.library, onload, onerror }));
    }));
  }

  #render() {
    const { data } = this;
    const theme = themeOf(this.figure);
    const marks = showLegend(this.legend, data);
    const zoomable = !data.clickable && matchMedia("(pointer: fine)").matches;
    const advice = data.clickable ? ["Click anywhere to classify that point."] : [];
    const zooming = zoomable ? ["Drag to zoom; double-click to zoom out."] : [];
    this.caption.textContent = [...advice, ...data.notes, ...zooming].join(" ");
    this.canvas.classList.toggle("clickable", data.clickable);
    const layout = {
      margin: { t: 6, r: 6, b: 44, l: 52 },
      font: { family: theme.font, color: theme.soft, size: 13 },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      showlegend: false,
      hovermode: "closest",
      hoverlabel: { bgcolor: theme.surface, bordercolor: theme.soft, font: { color: theme.ink, family: theme.font }, align: "left" },
      dragmode: zoomable && "zoom",
      xaxis: axisLayout(data.x, theme, zoomable),
      yaxis: axisLayout(data.y, theme, zoomable),
      images: data.regions ? [regionImage(data, marks)] : [],
    };
    return Plotly.react(this.canvas, traces(data, marks, theme), layout, { displayModeBar: false, responsive: true, showTips: false });
  }

  #click({ clientX, clientY }) {
    if (!this.data?.clickable) return;
    const area = this.canvas.querySelector(".nsewdrag").getBoundingClientRect();
    const across = (clientX - area.left) / area.width;
    const up = (area.bottom - clientY) / area.height;
    if (Math.min(across, up) < 0 || Math.max(across, up) > 1) return;
    const [x, y] = this.data.fields;
    const point = { [x]: valueAt(this.data.x, across), [y]: valueAt(this.data.y, up) };
    if (!Object.values(point).includes(null)) this.figure.dispatchEvent(new CustomEvent("point", { detail: point }));
  }
}

for (const figure of document.querySelectorAll("#plot")) new Plot(figure);

// Plotly is most of the page's bytes and start-up time, so it waits until the answer has been painted.
async function shown() {
  if (document.readyState !== "complete") await new Promise((resolve) => addEventListener("load", resolve));
  await new Promise((resolve) => (document.hidden ? resolve() : requestAnimationFrame(() => setTimeout(resolve))));
}

// A number is rounded to about a hundredth of the axis, as a click says no more than that.
function valueAt({ range: [low, high], ticks, codes }, share) {
  if (ticks) {
    const band = Math.min(Math.max(Math.round(low + share * (high - low)), 0), ticks.length - 1);
    return band < codes.length ? ticks[band] : null;
  }
  const exponent = Math.floor(Math.log10((high - low) / 100));
  return Number(`${Math.round((low + share * (high - low)) / 10 ** exponent)}e${exponent}`);
}

function hasItem({ x, names }) {
  return x.places.length > names.length;
}

// Plotly reads tags and entities in every text.
function asText(text) {
  return String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function shortened(text, most) {
  const characters = [...String(text)];
  return asText(characters.length > most ? `${characters.slice(0, most - 1).join("")}…` : text);
}

function amount(number) {
  return number.toLocaleString("en", { maximumSignificantDigits: 12 });
}

function themeOf(figure) {
  const style = getComputedStyle(figure);
  const soft = getComputedStyle(figure.querySelector("figcaption")).color;
  return { ink: style.color, soft, surface: style.backgroundColor, line: style.borderTopColor, font: style.fontFamily };
}

// Returns each label's text, colour and symbol by its code, as the stylesheet has them.
function showLegend(legend, data) {
  const entry = (className, textContent) => Object.assign(document.createElement("li"), { className, textContent });
  const entries = data.legend.map(([, text, classes]) => entry(`label ${classes}`, text));
  legend.replaceChildren(...entries);
  const marks = new Map(
    data.legend.map(([code, text], at) => {
      const style = getComputedStyle(entries[at], "::before");
      return [code, { text, colour: style.backgroundColor, symbol: style.getPropertyValue("--symbol").trim() }];
    }),
  );
  // Of many labels, the voters' come first.
  const many = entries.length > MOST_IN_LEGEND;
  const voting = new Set(many ? data.voters.map((row) => data.labels[row]) : []);
  const votes = (each) => voting.has(data.legend[entries.indexOf(each)][0]);
  const listed = many ? [...entries.filter(votes), ...entries.filter((each) => !votes(each))].slice(0, MOST_IN_LONG_LEGEND) : entries;
  legend.replaceChildren(...listed);
  if (many) legend.append(entry("muted", `and ${(entries.length - listed.length).toLocaleString("en")} more`));
  if (data.colouring) {
    const { title, range } = data.colouring;
    const ramp = Object.assign(document.createElement("span"), { className: "ramp" });
    ramp.style.background = `linear-gradient(to right, ${RAMP})`;
    legend.appendChild(entry("", `${title}: ${amount(range[0])}`)).append(ramp, amount(range[1]));
  }
  if (hasItem(data)) legend.append(entry("item", "Your item"));
  return marks;
}

// Plotly would read a number as a time in the browser's own zone.
function plotDate(milliseconds) {
  return new Date(milliseconds).toISOString().slice(0, -1);
}

function axisLayout({ title, range, ticks, dates }, theme, zoomable) {
  return {
    title: { text: shortened(title, 45), standoff: 8, font: { size: 14 } },
    type: dates ? "date" : "linear",
    range: range.map((end) => (dates ? plotDate(end) : end)),
    fixedrange: !zoomable,
    automargin: true,
    zeroline: false,
    gridcolor: "rgba(128,128,128,0.16)",
    linecolor: theme.line,
    mirror: true,
    exponentformat: "e",
    ...(ticks && { tickvals: ticks.map((_, band) => band), ticktext: ticks.map((text) => shortened(text, 16)) }),
  };
}

function traces(data, marks, theme) {
  const { names, labels, features, values, colouring } = data;
  const hover = (row) =>
    [
      `<b>${shortened(names[row], 50)}</b>`,
      shortened(colouring ? `${colouring.title}: ${amount(colouring.numbers[row])}` : marks.get(labels[row]).text, 50),
      ...features.map((name, at) => `${shortened(name, 40)}: ${shortened(values[row][at] ?? "blank", 60)}`),
    ].join("<br>");
  const along = ({ places, dates }, rows) => rows.map((row) => (row < 0 ? null : dates ? plotDate(places[row]) : places[row]));
  const places = (rows) => ({ x: along(data.x, rows), y: along(data.y, rows) });
  const samples = (rows, { size, ...style }) => {
    const symbol = rows.map((row) => (colouring ? "circle" : marks.get(labels[row]).symbol));
    const color = rows.map((row) => (colouring ? colouring.numbers[row] : marks.get(labels[row]).colour));
    const scale = colouring && { colorscale: RAMP.map((each, at) => [at / (RAMP.length - 1), each]), cmin: colouring.range[0], cmax: colouring.range[1] };
    // Plotly gives a triangle half the ink of a circle.
    const sizes = symbol.map((name) => size * (name.startsWith("triangle") ? 1.3 : 1));
    const marker = { symbol, color, size: sizes, opacity: 1, ...scale, ...style };
    return { ...places(rows), mode: "markers", hoverinfo: "text", hovertext: rows.map(hover), marker };
  };
  const size = names.length <= 40 ? 13 : names.length <= 500 ? 8 : 7;
  const apart = new Set([...data.voters, ...data.excluded]);
  const others = [...names.keys()].filter((row) => !apart.has(row));
  const item = hasItem(data) ? [names.length] : [];
  return [
    samples(data.excluded, { size: size - 2, opacity: 0.15, line: { width: 0 } }),
    samples(others, { size, opacity: names.length <= 40 ? 1 : 0.7, line: { color: theme.surface, width: 0.5 } }),
    { ...places(data.voters.flatMap((row) => [...item, row, -1])), mode: "lines", hoverinfo: "skip", line: { color: theme.ink, width: 1.2 } },
    samples(data.voters, { size: Math.max(size + 1, 11), line: { color: theme.ink, width: 1.5 } }),
    {
      ...places(item),
      mode: "markers+text",
      text: "<b>?</b>",
      textfont: { color: theme.surface, size: 13 },
      hoverinfo: "text",
      hovertext: "Your item",
      marker: { size: 20, color: theme.ink, line: { color: theme.surface, width: 1.5 } },
    },
  ];
}

// A pixel for each answer. Borders are drawn stronger, so that regions part without their colours.
function regionImage({ regions, x, y }, marks) {
  const side = regions.length;
  const canvas = Object.assign(document.createElement("canvas"), { width: side, height: side });
  const context = canvas.getContext("2d");
  const image = context.createImageData(side, side);
  const colours = new Map([...marks].map(([code, { colour }]) => [code, colour.match(/\d+/g).slice(0, 3)]));
  regions.forEach((codes, row) =>
    codes.forEach((code, column) => {
      if (code < 0) return;
      const beside = [codes[column - 1], codes[column + 1], regions[row - 1]?.[column], regions[row + 1]?.[column]];
      const onBorder = beside.some((other) => other !== undefined && other !== code);
      image.data.set([...colours.get(code), onBorder ? 85 : 36], 4 * ((side - 1 - row) * side + column));
    }),
  );
  context.putImageData(image, 0, 0);
  const size = { sizex: x.range[1] - x.range[0], sizey: y.range[1] - y.range[0] };
  return { source: canvas.toDataURL(), xref: "x", yref: "y", x: x.range[0], y: y.range[1], ...size, sizing: "stretch", layer: "below" };
}
