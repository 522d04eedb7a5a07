// A port's counters over time, from when it was chosen.
import { bitRate, byId } from './page.js';

/** @typedef {{time_s: number, bits_out: number, bits_in: number, waited_s: number, errors: number}} Reading */
/** @typedef {(value: number) => string} Tick */
/** @typedef {{label: string, colour: string, of: keyof Reading, tick: Tick, axis?: string}} Series */

const POINTS = 60;
const FAINT = '#8b9ab5';

/** @type {Record<string, Series[]>} */
const PLOTS = {
  'data-plot': [
    { label: 'sent', colour: '#3bc9db', of: 'bits_out', tick: bitRate },
    { label: 'received', colour: '#a9e34b', of: 'bits_in', tick: bitRate },
  ],
  'trouble-plot': [
    { label: 'waiting', colour: '#da77f2', of: 'waited_s', tick: value => `${Math.round(100 * value)}%` },
    { label: 'errors', colour: '#fcc419', of: 'errors', tick: value => `${value}/s`, axis: 'right' },
  ],
};

/** @type {(id: string, series: Series[]) => any} */
function makeChart(id, series) {
  const font = { size: 10 };
  const axes = series.map(({ axis = 'left', tick }) => [axis, {
    position: axis, beginAtZero: true, suggestedMax: 1,
    grid: { color: '#26324b', drawOnChartArea: axis === 'left' },
    ticks: { color: FAINT, font, maxTicksLimit: 3, callback: tick },
  }]);
  return new (/** @type {any} */ (window).Chart)(byId(id), {
    type: 'line',
    data: {
      datasets: series.map(({ label, colour, axis = 'left' }) => ({
        label, data: [], yAxisID: axis, borderColor: colour, backgroundColor: colour, borderWidth: 1.5,
        pointRadius: 0,
      })),
    },
    options: {
      animation: false, maintainAspectRatio: false,
      plugins: {
        legend: { align: 'end', labels: { color: FAINT, font, boxWidth: 10, boxHeight: 1 } },
        tooltip: { enabled: false },
      },
      scales: {
        x: {
          type: 'linear', bounds: 'data', grid: { display: false },
          ticks: {
            color: FAINT, font, maxTicksLimit: 4, maxRotation: 0,
            callback: (/** @type {number} */ seconds) => `${Math.round(seconds)} s`,
          },
        },
        ...Object.fromEntries(axes),
      },
    },
  });
}

export class Plots {
  constructor() {
    this.charts = Object.entries(PLOTS).map(([id, series]) => ({ series, chart: makeChart(id, series) }));
    /** @type {Reading[]} */
    this.readings = [];
  }

  /**
   * Rates go by the fabric's clock, so a paused one adds no points. Null starts afresh.
   * @param {Reading | null} reading
   */
  add(reading) {
    const before = this.readings.filter(each => reading && each.time_s < reading.time_s);
    const all = this.readings = reading ? [...before.slice(-POINTS), reading] : [];
    for (const { series, chart } of this.charts) {
      series.forEach(({ of }, line) => {
        chart.data.datasets[line].data = all.slice(1).map((now, i) => ({
          x: now.time_s, y: Math.max(now[of] - all[i][of], 0) / (now.time_s - all[i].time_s),
        }));
      });
      chart.update();
    }
  }
}
