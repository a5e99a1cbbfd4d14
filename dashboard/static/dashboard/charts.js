// Draws the figures that the page carries as JSON, in the colours of the current theme.
const figures = JSON.parse(document.getElementById("figures").textContent);
const config = { responsive: true, displayModeBar: false, displaylogo: false, showSendToCloud: false };

function themed(layout, dark) {
  const line = dark ? "#2b3648" : "#e5e7eb";
  const axis = { automargin: true, fixedrange: true, gridcolor: line, zerolinecolor: line };
  return {
    ...layout,
    height: 240,
    font: { family: "Inter, sans-serif", size: 12, color: dark ? "#d1d5db" : "#4b5563" },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    hoverlabel: { bgcolor: dark ? "#1f2937" : "#ffffff", bordercolor: line },
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", traceorder: "normal" },
    margin: { t: 8, r: 8, b: 8, l: 8, ...layout.margin },
    xaxis: { ...axis, ...layout.xaxis },
    yaxis: { ...axis, ...layout.yaxis },
  };
}

let drawnDark;

async function draw() {
  const dark = document.documentElement.classList.contains("dark");
  if (dark === drawnDark) return;
  drawnDark = dark;
  for (const element of document.querySelectorAll("[data-figure]")) {
    const { data, layout } = figures[element.dataset.figure];
    if (!data.length) element.textContent = element.dataset.empty;
    else {
      const chart = await Plotly.react(element, data, themed(layout, dark), config);
      openOnClick(chart, layout.meta?.links);
      pickOnClick(chart, layout.meta?.picks);
    }
  }
}

function openOnClick(chart, links) {
  if (!links?.length || chart.hasAttribute("data-links")) return;
  chart.toggleAttribute("data-links");
  chart.on("plotly_click", ({ points, event }) => {
    const step = new URL(links[points[0].pointIndex], location);
    // Plotly reports the whole stack, so the pointer's height tells which part of it was meant.
    const part = points.find(({ curveNumber, pointIndex }) => {
      const box = chart.querySelectorAll(".barlayer .trace")[curveNumber]?.querySelectorAll(".point")[pointIndex]?.getBoundingClientRect();
      return box && box.top <= event.clientY && event.clientY <= box.bottom;
    });
    const url = new URL(part?.data.meta?.url || step, location);
    for (const end of ["from", "to"]) url.searchParams.set(end, step.searchParams.get(end));
    location.assign(url);
  });
}

// The chart and the radio buttons of that name make one choice, so the keyboard can make it too.
function pickOnClick(chart, name) {
  if (!name || chart.hasAttribute("data-links")) return;
  chart.toggleAttribute("data-links");
  const radios = [...document.getElementsByName(name)];
  chart.on("plotly_click", ({ points }) => radios.find(({ value }) => value === points[0].customdata)?.click());
  for (const radio of radios) {
    radio.addEventListener("change", () => Plotly.restyle(chart, { selectedpoints: [[chart.data[0].customdata.indexOf(radio.value)]] }));
  }
}

new MutationObserver(draw).observe(document.documentElement, { attributes: true });
draw();
