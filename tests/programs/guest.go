// This program makes its own system calls, as all in Go do. Its first argument says what to do.
package main

import (
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

func must[T any](value T, err error) T {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	return value
}

// It lists trees in the format of test_tree.py.
func walk(path string, entry fs.DirEntry, _ error) error {
	var bytes []byte
	kind := 'f'
	if entry.IsDir() {
		kind = 'd'
	} else if entry.Type()&fs.ModeSymlink != 0 {
		kind, bytes = 'l', []byte(must(os.Readlink(path)))
	}
	for _, part := range []string{"0fab:", "/virtual/net/", "/class/", "/module/"} {
		if kind == 'f' && strings.Contains(path, part) {
			bytes, _ = os.ReadFile(path)
		}
	}
	fmt.Printf("%c %s %x\n", kind, path, bytes)
	return nil
}

// Like rdmamap, it takes only links in the class, and only folders in a PCI function.
func devices() {
	for _, entry := range must(os.ReadDir("/sys/class/infiniband")) {
		if entry.IsDir() {
			continue
		}
		function := filepath.Base(must(os.Readlink("/sys/class/infiniband/" + entry.Name() + "/device")))
		for _, class := range []string{"infiniband", "net"} {
			for _, inner := range must(os.ReadDir("/sys/bus/pci/devices/" + function + "/" + class)) {
				if inner.IsDir() {
					fmt.Println(function, inner.Name())
				}
			}
		}
	}
}

// It asks RDMA netlink for the devices, and heeds only what the kernel sends to this socket.
func netlink() {
	const family, getDevices, nameAttribute = 20, 5<<10 | 1, 2
	fd := must(syscall.Socket(syscall.AF_NETLINK, syscall.SOCK_RAW, family))
	kernel := &syscall.SockaddrNetlink{Family: syscall.AF_NETLINK}
	request := make([]byte, syscall.NLMSG_HDRLEN)
	binary.LittleEndian.PutUint32(request, syscall.NLMSG_HDRLEN)
	binary.LittleEndian.PutUint16(request[4:], getDevices)
	binary.LittleEndian.PutUint16(request[6:], syscall.NLM_F_REQUEST|syscall.NLM_F_DUMP)
	must(0, syscall.Bind(fd, kernel))
	must(0, syscall.Sendto(fd, request, 0, kernel))
	own := must(syscall.Getsockname(fd)).(*syscall.SockaddrNetlink).Pid
	for buffer := make([]byte, 8192); ; {
		size, from, err := syscall.Recvfrom(fd, buffer, 0)
		for _, reply := range must(syscall.ParseNetlinkMessage(buffer[:must(size, err)])) {
			if reply.Header.Type == syscall.NLMSG_DONE || reply.Header.Pid != own ||
				from.(*syscall.SockaddrNetlink).Pid != 0 {
				return
			}
			for rest := reply.Data; len(rest) > 0; rest = rest[(rest[0]+3)&^3:] {
				if rest[2] == nameAttribute {
					fmt.Println(string(rest[4 : rest[0]-1]))
				}
			}
		}
	}
}

func interfaces() {
	for _, each := range must(net.Interfaces()) {
		fmt.Println(each.Index, each.Name, each.MTU, each.HardwareAddr, must(each.Addrs())[0])
	}
}

// Each end tells the other the host's name and the two addresses, as test_sockets.py does.
func greeting(connection net.Conn) string {
	return fmt.Sprintln(must(os.Hostname()), connection.LocalAddr(), connection.RemoteAddr())
}

func serve(address string) {
	listener := must(net.Listen("tcp", address))
	datagrams := must(net.ListenPacket("udp", address))
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	go func() {
		for buffer := make([]byte, 99); ; {
			_, from, err := datagrams.ReadFrom(buffer)
			datagrams.WriteTo([]byte(fmt.Sprintln(must(os.Hostname()), must(from, err))), from)
		}
	}()
	for {
		connection := must(listener.Accept())
		io.WriteString(connection, greeting(connection))
		connection.Close()
	}
}

func call(network, address string) {
	connection := must(net.Dial(network, address))
	buffer := make([]byte, 99)
	if network == "udp" {
		must(connection.Write([]byte("?")))
	}
	size := must(connection.Read(buffer))
	fmt.Print(string(buffer[:size]), greeting(connection))
}

func main() {
	switch words := os.Args[2:]; os.Args[1] {
	case "walk":
		for _, root := range words {
			filepath.WalkDir(root, walk)
		}
	case "cat":
		must(os.ReadFile(words[0]))
	case "devices":
		devices()
	case "netlink":
		netlink()
	case "interfaces":
		interfaces()
	case "serve":
		serve(words[0])
	case "call":
		call(words[0], words[1])
	case "who":
		fmt.Println(must(os.Hostname()), os.Getpid())
	case "run":
		os.Stdout.Write(must(exec.Command(words[0], words[1:]...).Output()))
	}
}
