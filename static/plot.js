// Draws the samples, an item and its voters. The server chooses every place and every region's label.

const MOST_IN_LEGEND = 26;
const dark = matchMedia("(prefers-color-scheme: dark)");

export class Plot {
  #asked = 0;
  #chosen = false;

  constructor(figure, csrfToken, onPoint) {
    Object.assign(this, { figure, csrfToken, onPoint });
    this.canvas = figure.querySelector(".canvas");
    this.caption = figure.querySelector("figcaption");
    this.choices = figure.querySelector("form");
    figure.hidden = false;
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
      headers: { "X-CSRFToken": this.csrfToken, "HX-Request": "true" },
    });
    return response.ok ? response.json() : null;
  }

  #library() {
    return (this.loading ??= new Promise((onload, reject) => {
      const onerror = () => {
        this.loading = null;
        reject();
      };
      document.head.append(Object.assign(document.createElement("script"), { src: this.figure.dataset.library, onload, onerror }));
    }));
  }

  #render() {
    const { data } = this;
    const theme = themeOf(this.figure);
    const marks = showLegend(this.figure.querySelector(".legend"), data);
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
    if (!Object.values(point).includes(null)) this.onPoint(point);
  }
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
  const more = entries.length - MOST_IN_LEGEND;
  legend.replaceChildren(...entries.slice(0, MOST_IN_LEGEND));
  if (more > 0) legend.append(entry("muted", `and ${more.toLocaleString("en")} more`));
  if (hasItem(data)) legend.append(entry("item", "Your item"));
  return marks;
}

function axisLayout({ title, range, ticks }, theme, zoomable) {
  return {
    title: { text: shortened(title, 45), standoff: 8, font: { size: 14 } },
    range: [...range],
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
  const { names, labels, features, values } = data;
  const hover = (row) =>
    [
      `<b>${shortened(names[row], 50)}</b>`,
      shortened(marks.get(labels[row]).text, 50),
      ...features.map((name, at) => `${shortened(name, 40)}: ${shortened(values[row][at] ?? "blank", 40)}`),
    ].join("<br>");
  const places = (rows) => ({ x: rows.map((row) => data.x.places[row] ?? null), y: rows.map((row) => data.y.places[row] ?? null) });
  const samples = (rows, { size, ...style }) => {
    const symbol = rows.map((row) => marks.get(labels[row]).symbol);
    const color = rows.map((row) => marks.get(labels[row]).colour);
    // Plotly gives a triangle half the ink of a circle.
    const sizes = symbol.map((name) => size * (name.startsWith("triangle") ? 1.3 : 1));
    const marker = { symbol, color, size: sizes, opacity: 1, ...style };
    return { ...places(rows), mode: "markers", hoverinfo: "text", hovertext: rows.map(hover), marker };
  };
  const size = names.length <= 40 ? 13 : names.length <= 500 ? 8 : 7;
  const others = [...names.keys()].filter((row) => !data.voters.includes(row));
  const item = hasItem(data) ? [names.length] : [];
  return [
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
