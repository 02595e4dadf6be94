import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { getCACertificates, setDefaultCACertificates } from 'node:tls';
import { generate } from 'selfsigned';

interface Certificate {
  readonly cert: string;
  readonly key: string;
  /** Give this to child processes as NODE_EXTRA_CA_CERTS. */
  readonly certPath: string;
  readonly keyPath: string;
}

let shared: Promise<Certificate> | undefined;

/** One certificate for all stand-ins, since NODE_EXTRA_CA_CERTS names one file. This process trusts it from now on. */
export function loopbackCertificate(): Promise<Certificate> {
  shared ??= createCertificate();
  return shared;
}

async function createCertificate(): Promise<Certificate> {
  const { cert, private: key } = await generate([{ name: 'commonName', value: '127.0.0.1' }], {
    algorithm: 'sha256',
    extensions: [{ name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] }],
  });
  const folder = mkdtempSync(join(tmpdir(), 'headgate-tls-'));
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
  const certificate = { cert, key, certPath: join(folder, 'cert.pem'), keyPath: join(folder, 'key.pem') };
  writeFileSync(certificate.certPath, cert);
  writeFileSync(certificate.keyPath, key);
  setDefaultCACertificates([...getCACertificates(), cert]);
  return certificate;
}
