export { SegmentsPage as default } from "@/components/store/segments/segments-page";
