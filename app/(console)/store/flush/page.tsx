export { FlushPage as default } from "@/components/store/flush/flush-page";
