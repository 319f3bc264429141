export { PageNotFound as default } from "@/components/shell/page-error";
