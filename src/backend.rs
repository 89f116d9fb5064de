//! [`Backend`]: the choice between a GPU and the CPU.

#[cfg(feature = "gpu")]
use crate::gpu::{Access, Context};
use crate::{Error, Result};
use rayon::ThreadPool;
use std::{fmt, sync::Arc};

/// Where a world's steps run: on a GPU, or on the CPU's threads.
///
/// A GPU compiles each kernel when a world first needs it, which takes a moment. Clones are cheap and share that work,
/// so open one and make every [`World`](crate::World) from it.
#[derive(Clone)]
pub struct Backend {
    pub(crate) place: Place,
    /// The device that holds a renderer's buffers.
    #[cfg(feature = "gpu")]
    pub(crate) access: Option<Access>,
    /// Whether a world whose kernel does not compile moves to the CPU.
    falls_back: bool,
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
    ///
    /// A world on it also moves to the CPU if a kernel does not compile, as with [`or_cpu`](Self::or_cpu).
    pub fn auto() -> Self {
        pollster::block_on(Self::auto_async())
    }

    /// [`auto`](Self::auto), without blocking.
    pub async fn auto_async() -> Self {
        Self::open_gpu(false).await.map_or_else(|why| Self::cpu().because(&why), Self::or_cpu)
    }

    /// Lets a world or a set of springs move to the CPU if a kernel that it needs does not compile. Its own back end's
    /// [`fallback_reason`](Self::fallback_reason) then names the kernel. No step is lost.
    ///
    /// The failing call still returns the error if a recording is unsubmitted, or if the kernel loses a renderer's
    /// device. The world is then on the CPU by the first call after the submission.
    #[must_use]
    pub fn or_cpu(self) -> Self {
        Self { falls_back: true, ..self }
    }

    fn because(self, why: &Error) -> Self {
        Self { reason: Some(why.to_string().into()), ..self }
    }

    /// The CPU back end to move to after a kernel has failed to compile, if that is allowed.
    #[cfg(feature = "gpu")]
    pub(crate) fn fallback(&self, why: &Error) -> Option<Self> {
        let access = self.access.clone().filter(|_| !self.is_lost());
        self.falls_back.then(|| Self { place: Place::Cpu(None), access, ..self.clone() }.because(why))
    }

    /// Whether this is the CPU fallback that [`or_cpu`](Self::or_cpu) has made for `other`.
    pub(crate) fn stands_in_for(&self, other: &Self) -> bool {
        self.falls_back && self.reason.is_some() && other.is_gpu() && self.shares_device(other)
    }

    /// The CPU, on the rayon pool that calls [`World::step`](crate::World::step), or else on rayon's global pool.
    pub fn cpu() -> Self {
        Self {
            place: Place::Cpu(None),
            #[cfg(feature = "gpu")]
            access: None,
            falls_back: false,
            reason: None,
        }
    }

    /// The CPU, on this pool. A step occupies all of the pool's free threads.
    pub fn cpu_on(pool: Arc<ThreadPool>) -> Self {
        Self { place: Place::Cpu(Some(pool)), ..Self::cpu() }
    }

    /// The best GPU, even if that is a software adapter. The variable `WGPU_BACKEND` narrows the choice.
    ///
    /// # Errors
    /// [`Error::NoGpu`] if there is no adapter, or the feature `gpu` is off.
    pub fn gpu() -> Result<Self> {
        pollster::block_on(Self::gpu_async())
    }

    /// [`gpu`](Self::gpu), without blocking.
    pub async fn gpu_async() -> Result<Self> {
        Self::open_gpu(true).await
    }

    /// A GPU back end on your own device. It needs wgpu's default limits and no feature, and replaces no callback.
    ///
    /// With `Features::TIMESTAMP_QUERY` the phases are timed, and with `Features::PIPELINE_CACHE` kernels can be
    /// [cached](Self::cache_kernels_in). Higher buffer limits allow larger worlds.
    ///
    /// # Errors
    /// [`Error::Gpu`] if the device is lost, or its limits are too low for the shaders.
    #[cfg(feature = "gpu")]
    pub fn gpu_on(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Self> {
        pollster::block_on(Self::gpu_on_async(device, queue))
    }

    /// [`gpu_on`](Self::gpu_on), without blocking.
    #[cfg(feature = "gpu")]
    pub async fn gpu_on_async(device: &wgpu::Device, queue: &wgpu::Queue) -> Result<Self> {
        Context::on(Access::new(device, queue), Vec::new()).map(Self::of)
    }

    /// Lets a CPU back end fill a renderer's buffers on this device, as a GPU does. A GPU back end is left unchanged.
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
        Self { access: Some(context.access.clone()), place: Place::Gpu(Arc::new(context)), ..Self::cpu() }
    }

    #[cfg_attr(not(feature = "gpu"), expect(unused_variables))]
    async fn open_gpu(allow_software: bool) -> Result<Self> {
        #[cfg(feature = "gpu")]
        return Context::open(allow_software).await.map(Self::of);
        #[cfg(not(feature = "gpu"))]
        Err(Error::NoGpu("this build leaves out the feature `gpu`".into()))
    }

    #[cfg_attr(not(feature = "gpu"), expect(unused_variables))]
    fn shares_device(&self, other: &Self) -> bool {
        #[cfg(feature = "gpu")]
        return match (&self.access, &other.access) {
            (Some(ours), Some(theirs)) => ours.is(theirs),
            (ours, theirs) => ours.is_none() && theirs.is_none(),
        };
        #[cfg(not(feature = "gpu"))]
        true
    }

    /// Whether both back ends run on the same device or pool, and fill buffers on the same device.
    pub(crate) fn is(&self, other: &Self) -> bool {
        if !self.shares_device(other) {
            return false;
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
    /// `set_device_lost_callback`, on any thread. Their calls then fail at once with this reason.
    #[cfg(feature = "gpu")]
    pub fn report_lost(&self, reason: &str) {
        self.access.iter().for_each(|access| access.report_loss(reason));
    }

    /// Whether this back end's device is known to be lost. See [`World::recover`](crate::World::recover).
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

    /// Why [`auto`](Self::auto) or [`or_cpu`](Self::or_cpu) chose the CPU. `None` for any other back end.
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
