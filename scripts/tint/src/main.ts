// main.js DIR: compiles the modules in DIR, and the rest of the project's WGSL. Exits 1 on any error.

import { compile, openDevice } from './dawn.js';
import { rejectKnownFaults } from './faults.js';
import { composedModules, filesLeftOut, userModules } from './modules.js';

async function check(folder: string | undefined): Promise<void> {
  if (folder === undefined) {
    throw new Error('name the folder that `tumble3d shaders --out` wrote');
  }
  const modules = [...composedModules(folder), ...userModules()];
  const device = await openDevice();
  await rejectKnownFaults(device);

  const rejected: string[] = [];
  for (const module of modules) {
    const { errors, warnings, pipelines } = await compile(device, module);
    for (const message of [...warnings, ...errors]) {
      console.error(message);
    }
    console.log(`${module.name}: ${errors.length > 0 ? 'REJECTED' : `compiles, with ${pipelines} compute pipelines`}`);
    if (errors.length > 0) {
      rejected.push(module.name);
    }
  }
  if (rejected.length > 0) {
    throw new Error(`Dawn rejects ${rejected.join(', ')}`);
  }
  const leftOut = filesLeftOut(modules);
  if (leftOut.length > 0) {
    throw new Error(`these files have functions that no module has, and so were not checked: ${leftOut.join(', ')}`);
  }
}

// An open device would keep Node running, so both ways end with an exit.
try {
  await check(process.argv[2]);
  process.exit(0);
} catch (error) {
  console.error(`scripts/tint: ${error instanceof Error ? error.message : String(error)}`);
  process.exit(1);
}
