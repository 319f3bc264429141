import { useParams } from "next/navigation";
import { decodeSegment } from "../paths";

export function useRouteParam(name: string): string {
  return decodeSegment(String(useParams()[name] ?? ""));
}
