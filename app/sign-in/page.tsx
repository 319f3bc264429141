export { SignInPage as default } from "@/components/auth/sign-in-page";
