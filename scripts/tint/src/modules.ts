// Finds the WGSL that the project ships.

import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export interface Module {
  name: string;
  code: string;
}

const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
const SOURCE_FOLDERS = ['shaders', 'src', 'examples'];

/** What a user's program puts together from the public includes, which `tumble3d shaders` does not write. */
const USER_MODULES: Record<string, string[]> = {
  'renderer example': ['shaders/public/render.wgsl', 'examples/renderer.wgsl'],
  'render include': ['shaders/public/render.wgsl'],
  'query include': ['shaders/public/query.wgsl'],
  'spring include': ['shaders/public/spring.wgsl'],
  'all includes': ['shaders/public/render.wgsl', 'shaders/public/query.wgsl', 'shaders/public/spring.wgsl'],
};

const isWgsl = (file: string): boolean => file.endsWith('.wgsl');
const readSource = (file: string): string => readFileSync(join(ROOT, file), 'utf8');
const withoutComments = (code: string): string => code.replace(/\/\/.*/g, '');

/** The modules that `tumble3d shaders --out` wrote to a folder. */
export function composedModules(folder: string): Module[] {
  const files = readdirSync(folder).filter(isWgsl).sort();
  if (files.length === 0) {
    throw new Error(`${folder} has no .wgsl file; write them with \`tumble3d shaders --out\``);
  }
  return files.map((name) => ({ name, code: readFileSync(join(folder, name), 'utf8') }));
}

export function userModules(): Module[] {
  return Object.entries(USER_MODULES).map(([name, files]) => ({ name, code: files.map(readSource).join('') }));
}

/** The names of the compute entry points. */
export function kernelsOf(code: string): string[] {
  return captures(code, /@compute\b[^{]*?\bfn\s+(\w+)/g);
}

/** The WGSL files with a function that no module has, so that Tint would never see it. */
export function filesLeftOut(modules: Module[]): string[] {
  const functionsOf = (code: string): string[] => captures(code, /\bfn\s+(\w+)/g);
  const seen = new Set(modules.flatMap(({ code }) => functionsOf(code)));
  const files = SOURCE_FOLDERS.flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' }).map((file) => join(folder, file)),
  );
  return files.filter((file) => isWgsl(file) && functionsOf(readSource(file)).some((name) => !seen.has(name)));
}

function captures(code: string, pattern: RegExp): string[] {
  return [...withoutComments(code).matchAll(pattern)].flatMap((match) => match.slice(1));
}
