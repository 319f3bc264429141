import { redirect } from "next/navigation";

export default function StorePage() {
  redirect("/store/segments");
}
