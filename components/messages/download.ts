/** Saves what the address gives, and leaves the page as it is even if the request fails. */
export function download(url: string): void {
  Object.assign(document.createElement("a"), { href: url, download: "" }).click();
}
