//! A shader module whose kernels are each compiled when they are first needed.

use super::access::{Access, failure};
use super::source::{Resource, Source};
use crate::{Error, Result};
use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

/// A kernel that a device has compiled, from [`Backend::compiled_kernels`](crate::Backend::compiled_kernels).
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct CompiledKernel {
    /// The name of one of the [`modules`](crate::shaders::modules).
    pub module: &'static str,
    /// The kernel's entry point.
    pub name: String,
    /// The compile time, on one of several threads. Some drivers defer most of the work until a kernel first runs.
    pub time: Duration,
}

pub struct Module {
    name: &'static str,
    shader: wgpu::ShaderModule,
    kernels: BTreeMap<String, Entry>,
}

struct Entry {
    bindings: Vec<(u32, Resource)>,
    compiled: OnceLock<Kernel>,
    /// The cached compile error, since a retry would be as slow and fail again. The lock is held while compiling, so
    /// that two threads never compile one kernel.
    error: Mutex<Option<Error>>,
}

pub struct Kernel {
    pub pipeline: wgpu::ComputePipeline,
    pub bindings: Vec<(u32, Resource)>,
    time: Duration,
}

impl Module {
    pub fn new(access: &Access, name: &'static str, source: &Source) -> Result<Self> {
        access.check()?;
        let blame = |error| compile_error(format_args!("the shader module `{name}`"), error);
        let entry = |(kernel, bindings): (String, Vec<u32>)| {
            let bindings = bindings.into_iter().map(|number| (number, source.resources[number as usize])).collect();
            (kernel, Entry { bindings, compiled: OnceLock::new(), error: Mutex::default() })
        };
        let kernels = source.kernels().map_err(failure).map_err(blame)?.into_iter().map(entry).collect();
        let source = wgpu::ShaderSource::Wgsl(source.text.as_str().into());
        let descriptor = wgpu::ShaderModuleDescriptor { label: Some(name), source };
        let shader = access.guarded(|| Ok(access.device.create_shader_module(descriptor))).map_err(blame)?;
        Ok(Self { name, shader, kernels })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.kernels.keys().map(String::as_str)
    }

    pub fn is_compiled(&self, name: &str) -> bool {
        self.kernels[name].compiled.get().is_some()
    }

    /// Returns a kernel that has been [compiled](Self::compile).
    pub fn kernel(&self, name: &str) -> Result<&Kernel> {
        self.kernels[name].compiled.get().ok_or_else(|| failure(format!("the kernel `{name}` was never compiled")))
    }

    pub fn compiled(&self) -> impl Iterator<Item = CompiledKernel> {
        self.kernels.iter().filter_map(|(name, entry)| {
            Some(CompiledKernel { module: self.name, name: name.clone(), time: entry.compiled.get()?.time })
        })
    }

    pub fn compile(&self, access: &Access, cache: Option<&wgpu::PipelineCache>, name: &str) -> Result<()> {
        let entry = &self.kernels[name];
        let mut known_error = entry.error.lock().unwrap_or_else(PoisonError::into_inner);
        if entry.compiled.get().is_some() || known_error.is_some() {
            return known_error.clone().map_or(Ok(()), Err);
        }
        // Every kernel writes its workgroup memory before it reads it.
        let compilation_options =
            wgpu::PipelineCompilationOptions { zero_initialize_workgroup_memory: false, ..Default::default() };
        let descriptor = wgpu::ComputePipelineDescriptor {
            label: Some(name),
            layout: None,
            module: &self.shader,
            entry_point: Some(name),
            compilation_options,
            cache,
        };
        let start = Instant::now();
        let pipeline = access.guarded(|| Ok(access.device.create_compute_pipeline(&descriptor)));
        // A Vulkan driver that rejects a kernel raises no error: wgpu treats the device as lost instead.
        let pipeline = pipeline.and_then(|pipeline| access.probe().map(|()| pipeline));
        let pipeline = pipeline
            .map_err(|error| known_error.insert(compile_error(format_args!("the kernel `{name}`"), error)).clone())?;
        entry.compiled.get_or_init(|| Kernel { pipeline, bindings: entry.bindings.clone(), time: start.elapsed() });
        Ok(())
    }
}

fn compile_error(what: std::fmt::Arguments<'_>, error: Error) -> Error {
    match error {
        Error::Gpu(cause) => {
            Error::Gpu(crate::GpuError { message: format!("{what} did not compile: {}", cause.message), ..cause })
        }
        other => other,
    }
}
