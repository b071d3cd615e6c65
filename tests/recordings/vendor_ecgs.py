"""Plain, slow writers of vendors' ECGs. A signal is (12, samples) of whole counts of 5 µV."""

import base64
import binascii
import struct

import numpy as np

from chordae.recordings.ecg.leads import LEADS
from recordings.samples import SAMPLES

COUNTS = np.fromfile(SAMPLES / "vendors" / "expected.dat", "<i2").reshape(-1, 12).T.astype(int)  # 250 Hz
TEN_SECONDS = COUNTS.repeat(2, axis=1) + np.random.default_rng(0).integers(-2, 3, (12, 5000))  # 500 Hz
LEAD_CODES = (1, 2, 61, 62, 63, 64, 3, 4, 5, 6, 7, 8)


def packed(bits):
    return np.packbits(np.frombuffer(bits.encode(), np.uint8) - ord("0")).tobytes()


def differences(samples, order):
    return np.r_[samples[:order], np.diff(samples, order)].astype(np.int16).tolist()


# Philips


def lzw(data):
    table, codes, string = {bytes([byte]): byte for byte in range(256)}, [], b""
    for byte in data:
        if (longer := string + bytes([byte])) in table:
            string = longer
            continue
        codes.append(table[string])
        if len(table) < 1023:
            table[longer] = len(table)
        string = longer[-1:]
    return packed("".join(f"{code:010b}" for code in (*codes, table[string], 1023)))


def xli(lead):
    one, two, first, *rest = differences(lead, 2)
    words = np.array([one, two, *(64 - value for value in rest), 0]).astype(">i2").tobytes()
    chunk = lzw(words[::2] + words[1::2])
    return struct.pack("<IhH", len(chunk), 1, -first % 2**16) + chunk


def residuals(signal):
    one, two, three, right, left, foot = signal[:6]
    limbs = [
        two - one - three,
        -right - (one + two) // 2,
        (one - three) // 2 - left,
        (two + three) // 2 - foot,
    ]
    return np.array([one, two, *limbs, *signal[6:]])


def write_philips(
    path,
    signal,
    *,
    version="1.04",
    form="xli",
    rate=250,
    labels=LEADS,
    age="<years>63</years>",
    report="",
    data=None,
):
    data = data or (
        b"".join(map(xli, residuals(signal))) if form == "xli" else signal.astype("<i2").tobytes()
    )
    text = " ".join(map(str, signal.ravel())) if form == "plain" else base64.encodebytes(data).decode()
    waves = f'dataencoding="{"Plain" if form == "plain" else "Base64"}" '
    waves += f'durationperchannel="{1000 * signal.shape[1] // rate}" '
    if version == "1.03":
        resolution = "<signalresolution>5</signalresolution>"
        waves += f'compressflag="{form == "xli"}"' + ' compressmethod="XLI"' * (form == "xli")
    else:
        resolution = "<resolution>5</resolution>"
        waves += f'numberofleads="{len(labels)}" leadlabels="{" ".join(labels)}"'
        waves += ' compression="XLI"' * (form == "xli")
    path.write_text(
        '<?xml version="1.0" encoding="utf-16"?><restingecgdata xmlns="http://www3.medical.philips.com">'
        f"<documentinfo><documenttype>PhilipsECG</documenttype><documentversion>{version}</documentversion>"
        '</documentinfo><dataacquisition date="2024-03-10" time="09:00:00"><signalcharacteristics>'
        f"<samplingrate>{rate}</samplingrate>{resolution}<acquisitiontype>STD-12</acquisitiontype>"
        f"<numberchannelsallocated>{len(signal)}</numberchannelsallocated></signalcharacteristics>"
        "</dataacquisition><patient><generalpatientdata><patientid>P001</patientid>"
        f'<age defaultage="50">{age}</age><sex>Female</sex></generalpatientdata></patient>'
        f"<interpretations><interpretation>{report}</interpretation></interpretations>"
        f"<waveforms><parsedwaveforms {waves}>{text}</parsedwaveforms></waveforms></restingecgdata>",
        encoding="utf-16",
    )
    return path


# SCP-ECG


def signed(value, bits):
    return f"{value % 2**bits:0{bits}b}"


def default_bits(value):
    if abs(value) <= 8:
        return "1" * abs(value) + "0" + ("" if value == 0 else str(int(value < 0)))
    return "1111111110" + signed(value, 8) if -128 <= value < 128 else "1111111111" + signed(value, 16)


# Each is bits, the length with what follows, whether it is a number, and its value or the next table.
TWO_TABLES = (
    [("1", 1, 1, 0), ("011", 3, 1, 1), ("010", 3, 1, -1), ("001", 3, 0, 2)],
    [("0", 6, 1, 0), ("10", 18, 1, 0), ("110", 3, 0, 1)],
)


def switching_bits(values):
    bits, in_first = [], True
    for value in values:
        if in_first != (abs(value) <= 1):
            bits.append("001" if in_first else "110")
            in_first = not in_first
        if in_first:
            bits.append(("1", "011", "010")[value])
        else:
            bits.append("0" + signed(value, 5) if -16 <= value < 16 else "10" + signed(value, 16))
    return "".join(bits)


def _table(codes):
    rows = (struct.pack("<BBBhI", len(bits), *rest, int(bits[::-1], 2)) for bits, *rest in codes)
    return struct.pack("<H", len(codes)) + b"".join(rows)


HUFFMAN = {
    "none": (b"", lambda values: np.array(values, "<i2").tobytes()),
    "default": (struct.pack("<H", 19999), lambda values: packed("".join(map(default_bits, values)))),
    "custom": (b"\2\0" + b"".join(map(_table, TWO_TABLES)), lambda values: packed(switching_bits(values))),
}


def field(number, value):
    return struct.pack("<BH", number, len(value)) + value


def scp_header(age=b"\0\0\0", language=0):
    tags = {2: b"P001\0", 4: age, 5: struct.pack("<HBB", 1960, 6, 15), 8: b"\2"}
    tags |= {14: bytes(16) + bytes([language]) + bytes(24), 25: struct.pack("<HBB", 2024, 3, 10), 255: b""}
    return b"".join(field(*tag) for tag in tags.items())


def scp_measures(rr=800, times=(100, 200, 260, 350, 660), rates=(75, 75, 420), spikes=0):
    block = struct.pack("<BB10H", 1, spikes, rr, 29999, *times, 0, 0, 0) + bytes(10 * spikes)
    return block + (struct.pack("<H2B3HB", 2, 0, 0, *rates, 1) if rates else b"")


def scp_report(*statements):
    return bytes(8) + bytes([len(statements)]) + b"".join(field(*each) for each in enumerate(statements, 1))


def with_checksum(part):
    return struct.pack("<H", binascii.crc_hqx(part, 0xFFFF)) + part


def write_scp(
    path,
    signal,
    *,
    huffman="default",
    order=2,
    rate=250,
    codes=LEAD_CODES,
    starts=None,
    beats=(),
    bimodal=0,
    others=None,
):
    """`beats` are the kind, and the first, fiducial and last samples, of each. They count from 1."""
    tables, encode = HUFFMAN[huffman]
    starts = starts or [1] * len(codes)

    def waves(leads, nanovolts):
        stored = [encode(differences(lead, order)) for lead in leads]
        head = struct.pack(f"<HHBB{len(leads)}H", nanovolts, 10**6 // rate, order, bimodal, *map(len, stored))
        return head + b"".join(stored)

    sections = {1: scp_header(), 2: tables, 7: scp_measures()}
    if beats:  # of 50 samples with its fiducial point at the 20th, and in units of 10 µV
        reference, signal = COUNTS[: len(codes), 180:230] // 2, [lead.copy() for lead in signal]
        for lead, beat, start in zip(signal, reference, starts, strict=True):
            for kind, first, fiducial, last in beats:
                for sample in range(max(first, start), last + 1) if kind == 0 else ():
                    lead[sample - start] -= 2 * beat[sample - fiducial + 19]
        sections[4] = struct.pack("<3H", 50_000 // rate, 20, len(beats))
        sections[4] += b"".join(struct.pack("<H3I", *beat) for beat in beats) + bytes(8 * len(beats))
        sections[5] = waves(reference, 10_000)
    leads = zip(starts, signal, codes, strict=True)
    sections[3] = bytes([len(codes), 4 + bool(beats)])
    sections[3] += b"".join(struct.pack("<IIB", at, at + len(lead) - 1, code) for at, lead, code in leads)
    sections |= {6: waves(signal, 5000)} | (others or {})

    def section(number, body):
        body += bytes(len(body) % 2)
        name = b"SCPECG" if number == 0 else bytes(6)
        return with_checksum(struct.pack("<HIBB", number, 16 + len(body), 20, 20) + name + body)

    pointers, bodies = struct.pack("<HII", 0, 136, 7), b""
    for number in range(1, 12):
        whole = section(number, sections[number]) if sections.get(number) else b""
        pointers += struct.pack("<HII", number, len(whole), 143 + len(bodies) if whole else 0)
        bodies += whole
    path.write_bytes(with_checksum(struct.pack("<I", 142 + len(bodies)) + section(0, pointers) + bodies))
    return path


# HL7 aECG


def sequence_set(leads, start=0.0, *, relative=False, step='value="0.004" unit="s"', origin=0):
    """`leads` are counts by code. The scale is in mV and the origin in µV."""
    head = f'value="{1000 * start}" unit="ms"' if relative else f'value="202403100900{start:06.3f}"'
    values = {f"TIME_{'RELATIVE' if relative else 'ABSOLUTE'}": f"<head {head}/><increment {step}/>"}
    for code, counts in leads.items():
        values[code] = (
            f'<origin value="{5 * origin}" unit="uV"/><scale value="0.005" unit="mV"/>'
            f"<digits>{' '.join(map(str, counts - origin))}</digits>"
        )
    sequences = (
        f'<component><sequence><code code="{code}"/><value>{value}</value></sequence></component>'
        for code, value in values.items()
    )
    return f"<component><sequenceSet>{''.join(sequences)}</sequenceSet></component>"


def mdc(signal, rows=range(12)):
    return {f"MDC_ECG_LEAD_{LEADS[row].upper()}": signal[row] for row in rows}


def series(*parts, code="RHYTHM"):
    start = '<effectiveTime><low value="20240310090000"/></effectiveTime>'
    return f'<component><series><code code="{code}"/>{start}{"".join(parts)}</series></component>'


def write_aecg(path, *parts):
    path.write_text(f'<AnnotatedECG xmlns="urn:hl7-org:v3">{"".join(parts)}</AnnotatedECG>', "utf-8")
    return path
