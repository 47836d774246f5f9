//! Adding a certificate to one of Java's stores, in either format. What is there stays as it is,
//! so nothing is decrypted.

use ring::digest::{Context, SHA1_FOR_LEGACY_USE_ONLY};
use yasna::models::ObjectIdentifier;
use yasna::{DERWriter, Tag};

pub(super) const USUAL_PASSWORD: &str = "changeit";

const ALIAS: &str = "firn-for-one-run";

/// With version 2 of the format.
const JKS_MAGIC: [u8; 8] = [0xfe, 0xed, 0xfe, 0xed, 0, 0, 0, 2];
const TRUSTED_ENTRY: u32 = 2;
/// The format's digest has this phrase between the password and the contents.
const WHITENER: &[u8] = b"Mighty Aphrodite";
const DIGEST_LENGTH: usize = 20;

/// `None` if it is in neither format.
pub(crate) fn with_certificate(
    store: &[u8],
    certificate: &[u8],
    password: &str,
) -> Option<Vec<u8>> {
    let Some(rest) = store.strip_prefix(&JKS_MAGIC) else {
        return pkcs12_with(store, certificate);
    };
    let (count, rest) = rest.split_first_chunk()?;
    let entries = rest.get(..rest.len().checked_sub(DIGEST_LENGTH)?)?;
    let count = u32::from_be_bytes(*count).checked_add(1)?;
    Some(jks(
        count,
        &[entries, &jks_entry(ALIAS, certificate)].concat(),
        password,
    ))
}

pub(super) fn new_store(certificates: impl Iterator<Item = Vec<u8>>, password: &str) -> Vec<u8> {
    let entries = certificates
        .enumerate()
        .map(|(number, it)| jks_entry(&number.to_string(), &it));
    let entries: Vec<_> = entries.collect();
    jks(entries.len() as u32, &entries.concat(), password)
}

fn jks(count: u32, entries: &[u8], password: &str) -> Vec<u8> {
    let mut store = [&JKS_MAGIC[..], &count.to_be_bytes(), entries].concat();
    let mut digest = Context::new(&SHA1_FOR_LEGACY_USE_ONLY);
    digest.update(&Vec::from_iter(
        password.encode_utf16().flat_map(u16::to_be_bytes),
    ));
    digest.update(WHITENER);
    digest.update(&store);
    store.extend(digest.finish().as_ref());
    store
}

fn jks_entry(alias: &str, certificate: &[u8]) -> Vec<u8> {
    let text = |text: &str| [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat();
    let (made, length) = (
        0_u64.to_be_bytes(),
        (certificate.len() as u32).to_be_bytes(),
    );
    [
        &TRUSTED_ENTRY.to_be_bytes()[..],
        &text(alias),
        &made,
        &text("X.509"),
        &length,
        certificate,
    ]
    .concat()
}

const DATA: &[u64] = &[1, 2, 840, 113_549, 1, 7, 1];
const CERTIFICATE_BAG: &[u64] = &[1, 2, 840, 113_549, 1, 12, 10, 1, 3];
const X509_CERTIFICATE: &[u64] = &[1, 2, 840, 113_549, 1, 9, 22, 1];
const FRIENDLY_NAME: &[u64] = &[1, 2, 840, 113_549, 1, 9, 20];
/// Java trusts a certificate that has this attribute.
const TRUSTED_FOR: &[u64] = &[2, 16, 840, 1, 113_894, 746_875, 1, 1];
const ANY_USE: &[u64] = &[2, 5, 29, 37, 0];

/// A store of RFC 7292 is a list of parts. It gets one more, and loses its optional checksum.
fn pkcs12_with(store: &[u8], certificate: &[u8]) -> Option<Vec<u8>> {
    let parts = yasna::parse_ber(store, |store| {
        store.read_sequence(|fields| {
            fields.next().read_u8()?;
            let parts = fields.next().read_sequence(|content| {
                content.next().read_oid()?;
                content
                    .next()
                    .read_tagged(Tag::context(0), |it| it.read_bytes())
            })?;
            fields.read_optional(|checksum| checksum.read_der())?;
            Ok(parts)
        })
    });
    let parts = yasna::parse_ber(&parts.ok()?, |list| {
        list.collect_sequence_of(|it| it.read_der())
    })
    .ok()?;
    let parts = yasna::construct_der(|list| {
        list.write_sequence(|list| {
            parts.iter().for_each(|part| list.next().write_der(part));
            write_labelled(list.next(), DATA, &trusted_bags(certificate));
        })
    });
    Some(yasna::construct_der(|store| {
        store.write_sequence(|fields| {
            fields.next().write_u8(3);
            write_labelled(fields.next(), DATA, &parts);
        })
    }))
}

fn trusted_bags(certificate: &[u8]) -> Vec<u8> {
    let attribute = |writer: DERWriter<'_>, name, value: &dyn Fn(DERWriter<'_>)| {
        writer.write_sequence(|fields| {
            fields.next().write_oid(&ObjectIdentifier::from_slice(name));
            fields.next().write_set_of(|values| value(values.next()));
        })
    };
    let bag = |bag: DERWriter<'_>| {
        bag.write_sequence(|fields| {
            fields
                .next()
                .write_oid(&ObjectIdentifier::from_slice(CERTIFICATE_BAG));
            fields.next().write_tagged(Tag::context(0), |it| {
                write_labelled(it, X509_CERTIFICATE, certificate)
            });
            fields.next().write_set_of(|all| {
                attribute(all.next(), FRIENDLY_NAME, &|it| it.write_bmp_string(ALIAS));
                attribute(all.next(), TRUSTED_FOR, &|it| {
                    it.write_oid(&ObjectIdentifier::from_slice(ANY_USE))
                });
            });
        })
    };
    yasna::construct_der(|bags| bags.write_sequence(|bags| bag(bags.next())))
}

fn write_labelled(writer: DERWriter<'_>, kind: &[u64], bytes: &[u8]) {
    writer.write_sequence(|fields| {
        fields.next().write_oid(&ObjectIdentifier::from_slice(kind));
        fields
            .next()
            .write_tagged(Tag::context(0), |it| it.write_bytes(bytes));
    });
}
