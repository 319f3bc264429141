import { useParams } from "next/navigation";

/** A dynamic path segment as the user wrote it. Next hands segments over still percent-encoded. */
export function useRouteParam(name: string): string {
  const segment = String(useParams()[name] ?? "");
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}
