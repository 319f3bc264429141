export { DiskPage as default } from "@/components/store/disk/disk-page";
