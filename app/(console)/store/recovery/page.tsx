export { RecoveryPage as default } from "@/components/store/recovery/recovery-page";
