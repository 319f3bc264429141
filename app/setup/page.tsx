export { SetUpPage as default } from "@/components/auth/set-up-page";
