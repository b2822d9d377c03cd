import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

/** `npm run build` bundles `browser/` into these. */
export function readBundle(name: string): Promise<string> {
  const root = dirname(createRequire(import.meta.url).resolve('ebbtide/package.json'));
  return readFile(join(root, 'dist/client/page/bundle', name), 'utf8');
}

/** As a content policy names an inline script or style. */
function allowed(text: string): string {
  return `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
}

/** A whole page, whose content policy lets it load nothing and run only this script. `title` and `body` are HTML. */
export function pageOf(parts: { title: string; style: string; body: string; script?: string }): string {
  const { title, style, body, script } = parts;
  const scripts = script === undefined ? '' : `script-src ${allowed(script)}; `;
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; ${scripts}style-src ${allowed(style)}">
<title>${title}</title>
<style>${style}</style>
</head>
<body>${body}${script === undefined ? '' : `<script>${script}</script>\n`}</body>
</html>`;
}
