//! Where a world runs.

use crate::Result;
#[cfg(feature = "gpu")]
use crate::gpu::{Access, Context};
use rayon::ThreadPool;
use std::{fmt, sync::Arc};

/// Where a world's steps run: on a GPU, or on the CPU's threads.
///
/// Opening a GPU compiles the shaders, which takes a moment. Clones are cheap and share that work, so open one and make
/// every [`World`](crate::World) from it.
#[derive(Clone)]
pub struct Backend {
    pub(crate) place: Place,
    /// The device that holds a renderer's buffers.
    #[cfg(feature = "gpu")]
    pub(crate) access: Option<Access>,
    reason: Option<Arc<str>>,
}

#[derive(Clone)]
pub(crate) enum Place {
    Cpu(Option<Arc<ThreadPool>>),
    #[cfg(feature = "gpu")]
    Gpu(Arc<Context>),
}

impl Backend {
    /// A hardware GPU if there is one, and otherwise the CPU. [`fallback_reason`](Self::fallback_reason) says why not.
    pub fn auto() -> Self {
        pollster::block_on(Self::auto_async())
    }

    /// [`auto`](Self::auto), without blocking.
    pub async fn auto_async() -> Self {
        Self::open_gpu(false).await.unwrap_or_else(|why| Self { reason: Some(why.to_string().into()), ..Self::cpu() })
    }

    /// The CPU, on the rayon pool that calls [`World::step`](crate::World::step), or else on rayon's global pool.
    pub fn cpu() -> Self {
        Self {
            place: Place::Cpu(None),
            #[cfg(feature = "gpu")]
            access: None,
            reason: None,
        }
    }

    /// The CPU, on this pool. A step holds all its threads that are free.
    pub fn cpu_on(pool: Arc<ThreadPool>) -> Self {
        Self { place: Place::Cpu(Some(pool)), ..Self::cpu() }
    }

    /// The best GPU, even if that is a software adapter. The variable `WGPU_BACKEND` narrows the choice.
    ///
    /// # Errors
    /// [`Error::NoGpu`](crate::Error::NoGpu) if there is no adapter, or the feature `gpu` is off.
    pub fn gpu() -> Result<Self> {
        pollster::block_on(Self::gpu_async())
    }

    /// [`gpu`](Self::gpu), without blocking.
    pub async fn gpu_async() -> Result<Self> {
        Self::open_gpu(true).await
    }

    /// A device of your own. It needs wgpu's default limits and no feature, and none of its callbacks is replaced.
    ///
    /// With `Features::TIMESTAMP_QUERY` the phases are timed. Higher buffer limits allow larger worlds.
    ///
    /// # Errors
    /// [`Error::Gpu`](crate::Error::Gpu) if the device cannot run the shaders.
    #[cfg(feature = "gpu")]
    pub fn gpu_on(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Self> {
        pollster::block_on(Self::gpu_on_async(device, queue))
    }

    /// [`gpu_on`](Self::gpu_on), without blocking.
    #[cfg(feature = "gpu")]
    pub async fn gpu_on_async(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Self> {
        Context::on(Access::new(device, queue)).await.map(Self::of)
    }

    /// Lets the CPU fill a renderer's buffers on this device, just as a GPU back end does. That one keeps its own.
    #[cfg(feature = "gpu")]
    #[must_use]
    pub fn with_device(self, device: &wgpu::Device, queue: &wgpu::Queue) -> Self {
        if self.is_gpu() { self } else { Self { access: Some(Access::new(device, queue)), ..self } }
    }

    /// The device and queue that hold its worlds' [`RenderBuffers`](crate::render::RenderBuffers).
    #[cfg(feature = "gpu")]
    pub fn device(&self) -> Option<(&wgpu::Device, &wgpu::Queue)> {
        self.access.as_ref().map(|access| (&access.device, &access.queue))
    }

    #[cfg(feature = "gpu")]
    fn of(context: Context) -> Self {
        Self { access: Some(context.access.clone()), place: Place::Gpu(Arc::new(context)), reason: None }
    }

    #[cfg(feature = "gpu")]
    async fn open_gpu(allow_software: bool) -> Result<Self> {
        Context::open(allow_software).await.map(Self::of)
    }

    #[cfg(not(feature = "gpu"))]
    async fn open_gpu(_allow_software: bool) -> Result<Self> {
        Err(crate::Error::NoGpu("this build leaves out the feature `gpu`".into()))
    }

    /// Whether both run in one place, and fill buffers on one device.
    pub(crate) fn is(&self, other: &Self) -> bool {
        #[cfg(feature = "gpu")]
        match (&self.access, &other.access) {
            (None, None) => {}
            (Some(ours), Some(theirs)) if ours.is(theirs) => {}
            _ => return false,
        }
        match (&self.place, &other.place) {
            (Place::Cpu(ours), Place::Cpu(theirs)) => {
                ours.as_ref().map(Arc::as_ptr) == theirs.as_ref().map(Arc::as_ptr)
            }
            #[cfg(feature = "gpu")]
            _ => self.is_gpu() == other.is_gpu(),
        }
    }

    /// Tells every world, set of springs and batch of rays on this back end that its device is lost. Call it from your
    /// `set_device_lost_callback`, on any thread. Their calls then fail at once with this reason, and a wait ends.
    #[cfg(feature = "gpu")]
    pub fn report_lost(&self, reason: &str) {
        self.access.iter().for_each(|access| access.report_loss(reason));
    }

    /// Whether it has a device that is known to be lost. See [`World::recover`](crate::World::recover).
    pub fn is_lost(&self) -> bool {
        #[cfg(feature = "gpu")]
        return self.access.as_ref().is_some_and(|access| access.check().is_err());
        #[cfg(not(feature = "gpu"))]
        false
    }

    /// Whether steps run on a GPU.
    pub fn is_gpu(&self) -> bool {
        self.adapter().is_some()
    }

    /// The GPU's name. `None` on the CPU.
    pub fn adapter(&self) -> Option<&str> {
        match &self.place {
            Place::Cpu(_) => None,
            #[cfg(feature = "gpu")]
            Place::Gpu(context) => Some(&context.name),
        }
    }

    /// Why [`auto`](Self::auto) took the CPU. `None` for any other back end.
    pub fn fallback_reason(&self) -> Option<&str> {
        self.reason.as_deref()
    }
}

impl fmt::Debug for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.adapter() {
            Some(name) => write!(f, "gpu ({name})"),
            None => f.write_str("cpu"),
        }
    }
}
