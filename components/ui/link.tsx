import NextLink from "next/link";
import type { ComponentProps } from "react";

/** Pages hold no data until they are shown, so prefetching one gains nothing, and costs the server a render for each link. */
export function Link(props: ComponentProps<typeof NextLink>) {
  return <NextLink prefetch={false} {...props} />;
}
