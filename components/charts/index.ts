export { MetricChart, MetricHeatMap, type MetricLine } from "./metric-chart";
export { RangePicker } from "./range-picker";
export { type Mark, type Threshold, TimeChart } from "./time-chart";
