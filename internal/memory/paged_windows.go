package memory

import (
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

// pagedSpace is the addresses that one file may take. Windows spends memory on each, used or not.
const pagedSpace = min(1<<36, int(^uint(0)>>2))

// mapFile first makes the file sparse, since a mapping extends it to its own size.
func mapFile(file *os.File) ([]byte, error) {
	handle := windows.Handle(file.Fd())
	if err := windows.DeviceIoControl(handle, windows.FSCTL_SET_SPARSE, nil, 0, nil, 0, new(uint32), nil); err != nil {
		return nil, err
	}
	const high, low = uint32(uint64(pagedSpace) >> 32), uint32(uint64(pagedSpace) & (1<<32 - 1))
	mapping, err := windows.CreateFileMapping(handle, nil, windows.PAGE_READWRITE, high, low, nil)
	if err != nil {
		return nil, err
	}
	defer windows.CloseHandle(mapping) //nolint:errcheck // The view keeps it alive.
	address, err := windows.MapViewOfFile(mapping, windows.FILE_MAP_WRITE, 0, 0, 0)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(unsafe.Add(nil, address)), pagedSpace), nil
}

func addressOf(space []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(space))) }

// dropPages unlocks pages that were never locked, which fails, and takes them out of the working set.
func dropPages(space []byte) { _ = windows.VirtualUnlock(addressOf(space), uintptr(len(space))) }

func unmap(space []byte) { _ = windows.UnmapViewOfFile(addressOf(space)) }
