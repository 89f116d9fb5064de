//! wgpu's pipeline cache, kept in a file from run to run. The file is the driver's data and then its CRC-32.

use super::access::Access;
use crate::atomic_file::AtomicFile;
use crate::{Error, Result};
use std::path::{Path, PathBuf};

pub struct PipelineCache {
    pub cache: wgpu::PipelineCache,
    path: PathBuf,
}

impl PipelineCache {
    /// Returns `None` if the device has no pipeline cache.
    pub fn open(access: &Access, folder: &Path) -> Result<Option<Self>> {
        let is_offered = access.device.features().contains(wgpu::Features::PIPELINE_CACHE);
        let Some(key) = wgpu::util::pipeline_cache_key(&access.device.adapter_info()).filter(|_| is_offered) else {
            return Ok(None);
        };
        std::fs::create_dir_all(folder).map_err(|error| Error::file(&folder.to_string_lossy(), "", error))?;
        let path = folder.join(key);
        let file = std::fs::read(&path).unwrap_or_default();
        let data = file.split_last_chunk().filter(|&(data, &sum)| sum == checksum(data)).map(|(data, _)| data);
        let descriptor = wgpu::PipelineCacheDescriptor { label: Some("tumble3d"), data, fallback: true };
        // SAFETY: `data` has to come from `get_data`. Only `save` writes a file with this name and a matching checksum.
        let cache = access.guarded(|| Ok(unsafe { access.device.create_pipeline_cache(&descriptor) }))?;
        Ok(Some(Self { cache, path }))
    }

    /// Errors are ignored: they only slow the next start, and should not fail the step that compiled.
    pub fn save(&self) {
        let Some(data) = self.cache.get_data() else { return };
        _ = AtomicFile::create(&self.path).and_then(|mut file| {
            file.write(&data)?;
            file.write(&checksum(&data))?;
            file.finish()
        });
    }
}

fn checksum(data: &[u8]) -> [u8; 4] {
    crc32fast::hash(data).to_le_bytes()
}
