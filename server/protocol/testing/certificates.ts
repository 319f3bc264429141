import { writeFileSync } from "node:fs";
import path from "node:path";
import { generate } from "selfsigned";

/** Writes a new self-signed certificate for localhost, which is its own authority. */
export async function writeCertificate(folder: string, name: string) {
  const made = await generate([{ name: "commonName", value: name }], {
    keyType: "ec",
    algorithm: "sha256",
    extensions: [
      { name: "basicConstraints", cA: true },
      { name: "subjectAltName", altNames: [{ type: 2, value: "localhost" }] },
    ],
  });
  const paths = { certPath: path.join(folder, `${name}.pem`), keyPath: path.join(folder, `${name}.key`) };
  writeFileSync(paths.certPath, made.cert);
  writeFileSync(paths.keyPath, made.private);
  return paths;
}
