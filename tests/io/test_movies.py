import json
import struct
import sys
import tracemalloc
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile
import zarr

from napari_uandme.errors import UandmeError
from napari_uandme.io.movies import array_movie, open_channels, open_movie
from napari_uandme.jobs import finish
from napari_uandme.tracking.linking import Linking, link

STACK = np.random.default_rng(0).integers(0, 4000, (6, 20, 30), np.uint16)
IMAGEJ = {"imagej": True, "resolution": (10, 10)}
IN_CENTIMETRES = {"resolution": (1e5, 1e5), "resolutionunit": "centimeter", "metadata": None}
OME = {"axes": "TYX", "PhysicalSizeX": 100, "PhysicalSizeXUnit": "nm", "TimeIncrement": 0.02}


@pytest.mark.parametrize(
    ("options", "calibration"),
    [
        ({}, (None, None)),
        ({"compression": "zlib"}, (None, None)),
        ({"byteorder": ">", "bigtiff": True}, (None, None)),
        (IMAGEJ | {"metadata": {"axes": "TYX", "unit": "um", "finterval": 0.02}}, (0.1, 0.02)),
        (IMAGEJ | {"metadata": {"axes": "ZYX", "unit": "\\u00B5m"}, "truncate": True}, (0.1, None)),
        ({"ome": True, "metadata": OME}, (0.1, 0.02)),
        ({"imagej": True, "resolution": (96, 96), "metadata": {"axes": "TYX", "unit": "inch"}}, (None, None)),
        (
            {"imagej": True, "resolution": (96 / 25.4,) * 2, "metadata": {"axes": "TYX", "unit": "mm"}},
            (None, None),
        ),
        (IN_CENTIMETRES | {"description": "ImageJ=1.51\nimages=6\nframes=6\nunit=um\n"}, (0.1, None)),
    ],
)
def test_frames_and_calibration(tmp_path, options, calibration):
    tifffile.imwrite(tmp_path / "movie.tif", STACK, **options)
    movie = open_movie(tmp_path / "movie.tif")
    np.testing.assert_array_equal([movie.read(frame) for frame in range(movie.shape[0])], STACK)
    assert (movie.calibration.pixel_size, movie.calibration.frame_interval) == pytest.approx(calibration)


def test_a_movie_that_was_saved_frame_by_frame(tmp_path):
    for frame in STACK:
        tifffile.imwrite(tmp_path / "movie.tif", frame, append=True)
    np.testing.assert_array_equal(open_movie(tmp_path / "movie.tif").read(5), STACK[5])


def test_a_channel_must_be_chosen(tmp_path):
    both = np.stack([STACK, STACK + 1], axis=1)
    tifffile.imwrite(tmp_path / "movie.tif", both, imagej=True, metadata={"axes": "TCYX"})
    with pytest.raises(UandmeError, match="--channel"):
        open_movie(tmp_path / "movie.tif")
    np.testing.assert_array_equal(open_movie(tmp_path / "movie.tif", 2).read(3), STACK[3] + 1)


def test_only_the_frame_that_is_asked_for_is_loaded(tmp_path):
    tifffile.imwrite(tmp_path / "movie.tif", shape=(200, 512, 512), dtype=np.uint16)  # 100 MB, sparse
    tracemalloc.start()
    frame = open_movie(tmp_path / "movie.tif").read(199)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * frame.nbytes


@pytest.mark.parametrize("options", [{}, {"imagej": True}, {"compression": "zlib"}, {"metadata": None}])
def test_a_movie_that_is_cut_short_is_refused(tmp_path, options):
    tifffile.imwrite(file := tmp_path / "movie.tif", STACK, **options)
    file.write_bytes(file.read_bytes()[:5000])
    with pytest.raises(UandmeError, match="cut short"):
        movie = open_movie(file)
        movie.read(movie.shape[0] - 1)


def assert_movie(movie, frames, pixel_size=None, interval=None, exposure=None):
    np.testing.assert_array_equal([movie.read(frame) for frame in range(movie.shape[0])], frames)
    found = movie.calibration
    assert (found.pixel_size, found.frame_interval, found.exposure) == pytest.approx(
        (pixel_size, interval, exposure)
    )


def test_the_planes_times_go_before_the_interval_that_was_asked_for(tmp_path):
    planes = {"DeltaT": list(range(0, 180, 30)), "DeltaTUnit": ["ms"] * 6, "ExposureTime": [0.025] * 6}
    tifffile.imwrite(tmp_path / "a.ome.tif", STACK, metadata=OME | {"TimeIncrement": 0.001, "Plane": planes})
    assert_movie(movie := open_movie(tmp_path / "a.ome.tif"), STACK, 0.1, 0.03, 0.025)
    assert movie.times is None


def test_uneven_times_and_tall_pixels_reach_the_tracks(tmp_path):
    rows, columns = np.mgrid[:30, :30]
    frames = np.random.default_rng(0).poisson(100, (6, 30, 30))
    frames = frames + 2000 * np.exp(-((rows - 12) ** 2 + (columns - 17) ** 2) / 4)
    times = [0, 0.1, 0.22, 0.3, 0.6, 0.7]
    sizes = {"PhysicalSizeX": 0.1, "PhysicalSizeY": 0.2, "Plane": {"DeltaT": times}}
    tifffile.imwrite(tmp_path / "a.ome.tif", frames.astype(np.uint16), metadata={"axes": "TYX"} | sizes)
    tracks = finish(link(tmp_path / "a.ome.tif", Linking(0.3))).in_result_units()
    np.testing.assert_allclose(tracks.table[["x", "y"]], [[1.7, 2.4]] * 6, atol=0.02)
    np.testing.assert_allclose(tracks.table["time"] * tracks.calibration.frame_interval, times)
    assert tracks.grid.aspect == 2


def test_a_series_must_be_chosen(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as file:
        file.write(STACK, metadata=OME)
        file.write(STACK + 1, metadata=OME | {"TimeIncrement": 0.5})
    with pytest.raises(UandmeError, match="2 series.*series=1"):
        open_movie(tmp_path / "a.ome.tif")
    assert_movie(open_movie(tmp_path / "a.ome.tif", series=2), STACK + 1, 0.1, 0.5)
    assert [movie.part for movie in open_channels(tmp_path / "a.ome.tif")] == ["series 1", "series 2"]


@pytest.mark.parametrize("name", ["day2_{f}", "cell 3_w{c}_t{f}", "img_{f:05}_{dye}_000", "a_t{f:02}_ch0{c}"])
def test_a_folder_of_frames_is_in_the_order_of_their_numbers_with_channels_apart(tmp_path, name):
    for channel, dye in enumerate(["GFP", "RFP"]):
        for frame, image in enumerate(STACK, 8):
            tifffile.imwrite(tmp_path / f"{name.format(f=frame, c=channel, dye=dye)}.tif", image + channel)
    *others, last = open_channels(tmp_path)
    assert_movie(last, STACK + 1)
    assert len(others) == (name != "day2_{f}")
    for file in tmp_path.glob("*10*"):
        file.unlink()
    with pytest.raises(UandmeError, match="lacks the frame after number 9"):
        open_channels(tmp_path)


def test_micro_managers_folder_has_its_times_in_each_file(tmp_path):
    for frame, image in enumerate(STACK):
        tags = json.dumps({"ElapsedTime-ms": 7 + 40 * frame, "Exposure-ms": 10, "PixelSizeUm": 0.16})
        name = f"img_channel000_position000_time{frame:09}_z000.tif"
        tifffile.imwrite(tmp_path / name, image, extratags=[(51123, "s", 0, tags, True)])
    assert_movie(open_movie(tmp_path), STACK, 0.16, 0.04, 0.01)


@pytest.mark.parametrize("version", [2, 3])
def test_ome_zarr(tmp_path, version):
    units = {"t": "millisecond", "c": None, "z": "nanometer", "y": "nanometer", "x": "nanometer"}
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [20, 1, 500, 100, 100]}]}
    image = {
        "multiscales": [{"axes": [{"name": a, "unit": u} for a, u in units.items()], "datasets": [level]}]
    }
    group = zarr.open_group(tmp_path / "a.zarr", mode="w", zarr_format=version)
    group.attrs.update(image if version == 2 else {"ome": image})
    group.create_array("0", data=np.stack([STACK, STACK + 1], axis=1)[:, :, None])
    assert_movie(open_movie(tmp_path / "a.zarr", 2), STACK + 1, 0.1, 0.02)


def test_czi(tmp_path):
    czi = pytest.importorskip("pylibCZIrw.czi")
    with czi.create_czi(str(path := tmp_path / "a.czi")) as file:
        for frame, channel in np.ndindex(6, 2):
            file.write((STACK[frame] + channel)[..., None], plane={"T": frame, "C": channel})
        file.write_metadata(scale_x=1e-7, scale_y=1e-7)
    assert_movie(open_movie(path, 2), STACK + 1, 0.1)

    content = bytearray(path.read_bytes())  # the library writes no time stamps
    entry = struct.pack("<2s10xq20x8s80s", b"A1", len(content), b"CZTIMS", b"TimeStamps")
    stamps = struct.pack("<ii6d", 56, 6, *(100 + np.arange(6) * 0.05))
    content += struct.pack("<16sqqi12x128s112x64s", b"ZISRAWATTACH", 320, 312, 56, entry, stamps)
    struct.pack_into("<q", content, 104, len(content))
    path.write_bytes(content + struct.pack("<16sqqi252x128s", b"ZISRAWATTDIR", 384, 384, 1, entry))
    assert_movie(open_movie(path, 1), STACK, 0.1, 0.05)


def test_lif(tmp_path):
    pytest.importorskip("liffile")
    dimensions = "".join(
        f'<DimensionDescription DimID="{axis}" NumberOfElements="{count}" Origin="0" Unit="{unit}" '
        f'Length="{(count - 1) * step}" BytesInc="{stride}" BitInc="0"/>'
        for axis, count, step, unit, stride in [
            (1, 30, 1e-7, "m", 2),
            (2, 20, 1e-7, "m", 60),
            (4, 6, 1, "s", 1200),
        ]
    )
    stamps = " ".join(f"{133_000_000_000_000_000 + 500_000 * frame:x}" for frame in range(6))
    header = f"""<LMSDataContainerHeader Version="2"><Element Name="a"><Children><Element Name="movie"><Data>
        <Image><ImageDescription><Channels><ChannelDescription DataType="0" ChannelTag="0" Resolution="16"
        NameOfMeasuredQuantity="" Min="0" Max="65535" Unit="" LUTName="Gray" IsLUTInverted="0" BytesInc="0"
        BitInc="0"/></Channels><Dimensions>{dimensions}</Dimensions></ImageDescription>
        <Attachment><WideFieldChannelInfo ExposureTime="0.02"/></Attachment><TimeStampList>{stamps}</TimeStampList>
        </Image></Data><Memory Size="7200" MemoryBlockID="M"/></Element></Children></Element>
        </LMSDataContainerHeader>""".encode("utf-16-le")
    block = struct.pack("<IIBQBI2s", 0x70, 16, 0x2A, STACK.nbytes, 0x2A, 1, b"M") + STACK.tobytes()
    start = struct.pack("<IIBI", 0x70, len(header) + 5, 0x2A, len(header) // 2)
    (tmp_path / "a.lif").write_bytes(start + header + block)
    assert_movie(open_movie(tmp_path / "a.lif"), STACK, 0.1, 0.05, 0.02)


def test_nd2_positions_and_channels(tmp_path, monkeypatch):
    """Nothing writes ND2 files, so this stands in for the library."""
    file = SimpleNamespace(
        sizes={"T": 6, "P": 2, "C": 2, "Y": 20, "X": 30},
        read_frame=lambda n: np.stack([STACK[n // 2] + 10 * (n % 2) + channel for channel in (0, 1)]),
        events=lambda: [{"Time [s]": 0.3}, *({"Index": n, "Time [s]": n / 4} for n in range(12))],
        text_info={"description": "Plane #1:\n Exposure: 10 ms\nPlane #2:\n Exposure: 30 ms"},
        voxel_size=lambda: (0.16, 0.16, 1.0),
    )
    (tmp_path / "a.nd2").write_text("stand-in")
    monkeypatch.setitem(sys.modules, "nd2", SimpleNamespace(ND2File=lambda _: nullcontext(file)))
    assert_movie(open_movie(tmp_path / "a.nd2", channel=2, series=2), STACK + 11, 0.16, 0.5, 0.03)
    monkeypatch.setitem(sys.modules, "nd2", None)
    with pytest.raises(UandmeError, match=r"napari-uandme\[movies\]"):
        open_movie(tmp_path / "a.nd2")


@pytest.mark.parametrize("suffix", [".tif", ".nd2", ".czi", ".lif"])
def test_noise_is_no_movie(tmp_path, suffix):
    (file := tmp_path / f"noise{suffix}").write_bytes(np.random.default_rng(0).bytes(5000))
    with pytest.raises(UandmeError, match=file.name):
        open_movie(file)


def test_one_image_is_no_movie():
    with pytest.raises(UandmeError, match="single image"):
        array_movie(STACK[0])
