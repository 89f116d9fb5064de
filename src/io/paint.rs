//! The part of a material that a simple renderer needs.

use super::Warning;
use super::json::Json;
use crate::Result;

/// What a colour's alpha means.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub enum AlphaMode {
    /// Alpha is ignored.
    Opaque,
    /// Fragments whose alpha is below this cutoff are not drawn.
    Mask(f32),
    /// Alpha is the opacity, for blending.
    Blend,
}

/// The render material of a [`Primitive`](super::Primitive).
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
#[doc(alias = "Material")]
pub struct Paint {
    /// Linear red, green, blue and alpha. It multiplies the image and the vertices' colours.
    pub base_color: [f32; 4],
    /// How the base colour's alpha is used.
    pub alpha_mode: AlphaMode,
    /// Whether the backs of triangles are drawn.
    pub double_sided: bool,
    /// The base colour's image, for [`Document::image`](super::Document::image).
    pub image: Option<usize>,
    /// The `TEXCOORD` set that the image uses.
    pub(crate) uv_set: usize,
}

impl Paint {
    pub(crate) const PLAIN: Self =
        Self { base_color: [1.0; 4], alpha_mode: AlphaMode::Opaque, double_sided: false, image: None, uv_set: 0 };

    pub(crate) fn read(json: &Json<'_>, root: &Json<'_>, warnings: &mut Vec<Warning>) -> Result<Self> {
        let surface = json.get("pbrMetallicRoughness")?;
        let (color, texture) = (surface.get("baseColorFactor")?, surface.get("baseColorTexture")?);
        let image = texture.maybe(|texture| image_of(texture, root)).unwrap_or_else(|_| {
            warnings.push(texture.warning("the texture or its image is missing, and is left out"));
            None
        });
        Ok(Self {
            base_color: color.maybe(|color| color.array(Json::number))?.unwrap_or(Self::PLAIN.base_color),
            alpha_mode: match json.get("alphaMode")?.maybe(Json::text)? {
                Some("MASK") => AlphaMode::Mask(json.get("alphaCutoff")?.maybe(Json::number)?.unwrap_or(0.5)),
                Some("BLEND") => AlphaMode::Blend,
                _ => AlphaMode::Opaque,
            },
            double_sided: json.get("doubleSided")?.maybe(Json::flag)?.unwrap_or(false),
            image: image.flatten(),
            uv_set: texture.get("texCoord").and_then(|set| set.uint()).unwrap_or(0),
        })
    }
}

/// `None` if only an extension gives the texture an image.
fn image_of(texture: &Json<'_>, root: &Json<'_>) -> Result<Option<usize>> {
    let source = texture.get("index")?.pick(&root.get("textures")?, "textures")?.get("source")?;
    source.maybe(|source| source.index(root.get("images")?.count()?, "images"))
}
