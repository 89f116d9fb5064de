// Compiles WGSL with Dawn, which is Chrome's WebGPU. Its null back end runs Tint and all validation, and needs no GPU.

import { create } from 'webgpu';
import { type Module, kernelsOf } from './modules.js';

export interface Verdict {
  errors: string[];
  warnings: string[];
  /** The compute pipelines that were created. */
  pipelines: number;
}

// Dawn's devices die when this is garbage collected.
const gpu = create(['backend=null']);

/** A device with WebGPU's default limits and no optional feature. */
export async function openDevice(): Promise<GPUDevice> {
  const adapter = await gpu.requestAdapter();
  if (!adapter) {
    throw new Error("Dawn's null back end has no adapter");
  }
  return adapter.requestDevice();
}

export async function compile(device: GPUDevice, { name, code }: Module): Promise<Verdict> {
  device.pushErrorScope('validation');
  const module = device.createShaderModule({ code });
  const refusal = await device.popErrorScope();
  const messages = [...(await module.getCompilationInfo()).messages];
  const lines = code.split('\n');
  const describe = ({ type, lineNum, linePos, message }: GPUCompilationMessage): string =>
    `${name}:${lineNum}:${linePos}: ${type}: ${message}\n    ${lines[lineNum - 1]?.trim() ?? ''}`;

  // The notes that follow an error say where a value stops being uniform, so they stay with it.
  if (refusal) {
    const errors = messages.length > 0 ? messages.map(describe) : [`${name}: ${refusal.message}`];
    return { errors, warnings: [], pipelines: 0 };
  }
  const verdict: Verdict = { errors: [], warnings: messages.map(describe), pipelines: 0 };
  // Limits, such as those on bindings and on workgroup memory, are checked only for a pipeline.
  for (const entryPoint of kernelsOf(code)) {
    device.pushErrorScope('validation');
    device.createComputePipeline({ layout: 'auto', compute: { module, entryPoint } });
    const error = await device.popErrorScope();
    if (error) {
      verdict.errors.push(`${name}: kernel ${entryPoint}: ${error.message.trim()}`);
    } else {
      verdict.pipelines += 1;
    }
  }
  return verdict;
}
