// Modules with known faults. A check that took one of them would prove nothing about ours.

import { compile } from './dawn.js';

const FAULTS = [
  {
    name: 'a barrier in control flow that is not uniform',
    expected: /uniform control flow/,
    code: `
      @compute @workgroup_size(64)
      fn main(@builtin(local_invocation_index) lane: u32) {
          if lane == 0u { workgroupBarrier(); }
      }`,
  },
  {
    name: 'more workgroup memory than the default limit',
    expected: /workgroup storage/,
    code: `
      var<workgroup> words: array<u32, 4100>;
      @compute @workgroup_size(64)
      fn main() { words[0] = 1u; }`,
  },
];

/** Throws unless each is rejected, and for its own fault. */
export async function rejectKnownFaults(device: GPUDevice): Promise<void> {
  for (const fault of FAULTS) {
    const { errors } = await compile(device, fault);
    if (!errors.some((error) => fault.expected.test(error.replace(fault.name, '')))) {
      throw new Error(`Dawn did not reject ${fault.name}\n${errors.join('\n')}`);
    }
  }
}
