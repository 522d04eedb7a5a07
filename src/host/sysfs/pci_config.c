/* lspci and hwloc read a function's configuration space, its memory, and its product data. */
#include <inttypes.h>
#include <linux/pci_regs.h>
#include <string.h>

#include "agent/vendor/gateway.h"
#include "host/sysfs/attribute.h"
#include "model/query/hosts.h"

/* These are the offsets of the capabilities, in the order of their list. */
#define EXPRESS 0x60
#define PRODUCT 0x48
#define MSI_X   0x9c
#define POWER   0x40

#define MEMORY_START    UINT64_C(0xfab000000000)
#define MEMORY_BYTES    (32 << 20)
#define MEMORY_FLAGS    0x14220c /* Linux has these for 64-bit memory that can be prefetched. */
#define RESOURCE_COUNT  13
#define INTERRUPT_COUNT 64

#define TAG_NAME      0x82
#define TAG_READ_ONLY 0x90
#define TAG_END       0x78

/* It moves a value to where a mask of pci_regs.h lies. */
#define IN(mask, value) ((value) * ((mask) & -(mask)))

static void put(char *bytes, unsigned at, unsigned size, uint64_t value)
{
	for (unsigned i = 0; i < size; i++)
		bytes[at + i] = (char)(value >> 8 * i);
}

static uint64_t memory_of(const struct sysfs_file *file)
{
	return MEMORY_START + (uint64_t)MEMORY_BYTES * adapter_ordinal(file->fabric, file->node);
}

int sysfs_show_pci_resources(const struct sysfs_file *file, char *text)
{
	char *at = text;

	for (unsigned i = 0; i < RESOURCE_COUNT; i++)
		at += sprintf(at, "0x%016" PRIx64 " 0x%016" PRIx64 " 0x%016x\n",
		              i ? 0 : memory_of(file), i ? 0 : memory_of(file) + MEMORY_BYTES - 1,
		              i ? 0 : MEMORY_FLAGS);
	return (int)(at - text);
}

static void put_express(const struct sysfs_file *file, char *bytes)
{
	struct pci_link best = node_pci_capability(file->node);
	struct pci_link link = node_pci_link(file->fabric, file->node);

	put(bytes, PCI_EXP_FLAGS, 2, 2 | IN(PCI_EXP_FLAGS_TYPE, PCI_EXP_TYPE_ENDPOINT));
	put(bytes, PCI_EXP_DEVCAP, 4,
	    IN(PCI_EXP_DEVCAP_PAYLOAD, 2) | PCI_EXP_DEVCAP_EXT_TAG | PCI_EXP_DEVCAP_RBER |
	            PCI_EXP_DEVCAP_FLR);
	put(bytes, PCI_EXP_DEVCTL, 2,
	    IN(PCI_EXP_DEVCTL_PAYLOAD, 1) | PCI_EXP_DEVCTL_READRQ_4096B | PCI_EXP_DEVCTL_EXT_TAG |
	            PCI_EXP_DEVCTL_RELAX_EN);
	put(bytes, PCI_EXP_LNKCAP, 4, best.generation | IN(PCI_EXP_LNKCAP_MLW, best.lanes));
	put(bytes, PCI_EXP_LNKCTL, 2, PCI_EXP_LNKCTL_CCC);
	put(bytes, PCI_EXP_LNKSTA, 2,
	    link.generation | IN(PCI_EXP_LNKSTA_NLW, link.lanes) | PCI_EXP_LNKSTA_SLC);
	put(bytes, PCI_EXP_LNKCAP2, 4, (BIT(best.generation) - 1) << 1);
	put(bytes, PCI_EXP_LNKCTL2, 2, best.generation);
}

int sysfs_show_pci_config(const struct sysfs_file *file, char *bytes)
{
	const struct profile *profile = node_profile(file->node);
	bool has_gateway = node_has(file->node, TRAIT_MELLANOX);

	memset(bytes, 0, PCI_CFG_SPACE_EXP_SIZE);
	put(bytes, PCI_VENDOR_ID, 2, profile->pci.vendor);
	put(bytes, PCI_DEVICE_ID, 2, file->node->device_id);
	put(bytes, PCI_COMMAND, 2,
	    PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_INTX_DISABLE);
	put(bytes, PCI_STATUS, 2, PCI_STATUS_CAP_LIST);
	put(bytes, PCI_REVISION_ID, 1, profile->revision);
	put(bytes, PCI_CLASS_PROG, 3, profile->pci.class);
	put(bytes, PCI_BASE_ADDRESS_0, 8,
	    memory_of(file) | PCI_BASE_ADDRESS_MEM_TYPE_64 | PCI_BASE_ADDRESS_MEM_PREFETCH);
	put(bytes, PCI_SUBSYSTEM_VENDOR_ID, 2, profile->pci.vendor);
	put(bytes, PCI_SUBSYSTEM_ID, 2, PCI_SUBSYSTEM_DEVICE);
	put(bytes, PCI_CAPABILITY_LIST, 1, EXPRESS);
	put(bytes, PCI_INTERRUPT_PIN, 1, 1);

	put(bytes, EXPRESS, 2, PCI_CAP_ID_EXP | PRODUCT << 8);
	put_express(file, bytes + EXPRESS);
	put(bytes, PRODUCT, 2, PCI_CAP_ID_VPD | MSI_X << 8);
	put(bytes, MSI_X, 2, PCI_CAP_ID_MSIX | (has_gateway ? GATEWAY_AT : POWER) << 8);
	if (has_gateway) {
		put(bytes, GATEWAY_AT, 3, PCI_CAP_ID_VNDR | POWER << 8 | GATEWAY_BYTES << 16);
		put(bytes, GATEWAY_AT + GATEWAY_COUNTER, 4, 1);
	}
	put(bytes, MSI_X + PCI_MSIX_FLAGS, 2, PCI_MSIX_FLAGS_ENABLE | (INTERRUPT_COUNT - 1));
	put(bytes, MSI_X + PCI_MSIX_TABLE, 4, 0x2000);
	put(bytes, MSI_X + PCI_MSIX_PBA, 4, 0x3000);
	put(bytes, POWER, 2, PCI_CAP_ID_PM);
	put(bytes, POWER + PCI_PM_PMC, 2, IN(PCI_PM_CAP_VER_MASK, 3));
	return PCI_CFG_SPACE_EXP_SIZE;
}

static char *put_keyword(char *at, const char *keyword, const char *text)
{
	return at + sprintf(at, "%s%c%s", keyword, (int)strlen(text), text);
}

/* It puts a tag and a length before what has been written from `start` + 3 to `end`. */
static char *close_tag(char *start, char *end, uint8_t tag)
{
	put(start, 0, 3, tag | (end - start - 3) << 8);
	return end;
}

int sysfs_show_pci_vpd(const struct sysfs_file *file, char *bytes)
{
	const struct chip *chip = node_chip(file->node);
	char *fields = close_tag(bytes, bytes + 3 + sprintf(bytes + 3, "%s adapter", chip->name),
	                         TAG_NAME);
	char serial[16], *at = fields + 3;
	uint8_t sum = 0;

	/* The blanks end the number for scripts that read this file as text. */
	sprintf(serial, "%s   ", node_serial_number(file->node).text);
	at = put_keyword(at, "PN", chip->name);
	at = put_keyword(at, "EC", "A1");
	at = put_keyword(at, "SN", serial);
	/* This field's one byte makes all up to it add up to 0. */
	at = close_tag(fields, put_keyword(at, "RV", "?"), TAG_READ_ONLY);
	for (const char *byte = bytes; byte < at - 1; byte++)
		sum -= *byte;
	put(at - 1, 0, 2, sum | TAG_END << 8);
	return (int)(at + 1 - bytes);
}
