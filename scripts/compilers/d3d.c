// d3d.exe fxc|dxc FILE.hlsl ENTRY
//
// Compiles one kernel with a compiler of Microsoft's, with the flags that wgpu's Direct3D 12 back end gives it, and
// prints the CPU seconds that it took. The compilers' DLLs lie beside the program. Exits 1 if the kernel is rejected.

#define COBJMACROS
#include <windows.h>

#include <d3dcompiler.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// MinGW has no dxcapi.h. These are the leading methods of the two interfaces in use. DXC's blobs begin as ID3DBlob.
typedef struct DxcResult DxcResult;
typedef struct DxcCompiler DxcCompiler;

typedef struct {
    const void *text;
    SIZE_T size;
    UINT encoding;
} DxcBuffer;

struct DxcResult {
    const struct {
        void *iunknown[3];
        HRESULT (*GetStatus)(DxcResult *, HRESULT *);
        HRESULT (*GetResult)(DxcResult *, ID3DBlob **);
        HRESULT (*GetErrorBuffer)(DxcResult *, ID3DBlob **);
    } *methods;
};

struct DxcCompiler {
    const struct {
        void *iunknown[3];
        HRESULT (*Compile)(DxcCompiler *, const DxcBuffer *, const wchar_t **arguments, UINT32 count, void *includes,
                           REFIID, DxcResult **);
    } *methods;
};

typedef HRESULT (*DxcCreateInstance)(REFCLSID, REFIID, DxcCompiler **);

static const GUID CLSID_DxcCompiler = {0x73e22d93, 0xe6ce, 0x47f3, {0xb5, 0xbf, 0xf0, 0x66, 0x4f, 0x39, 0xc1, 0xb0}};
static const GUID IID_IDxcCompiler3 = {0x228b4687, 0x5a6a, 0x4730, {0x90, 0x0c, 0x97, 0x02, 0xb2, 0x20, 0x3f, 0x54}};
static const GUID IID_IDxcResult = {0x58346cda, 0xdde7, 0x4497, {0x94, 0x61, 0x6f, 0x87, 0xaf, 0x5e, 0x06, 0x59}};

static _Noreturn void fail(const char *what, const char *name) {
    fprintf(stderr, "error: %s %s\n", what, name);
    exit(2);
}

static DxcBuffer read_source(const char *path) {
    FILE *file = fopen(path, "rb");
    if (!file || fseek(file, 0, SEEK_END) != 0) fail("cannot open", path);
    size_t size = ftell(file);
    char *text = malloc(size + 1);
    rewind(file);
    if (!text || fread(text, 1, size, file) != size) fail("cannot read", path);
    fclose(file);
    return (DxcBuffer){text, size, CP_UTF8};
}

static void *load(const char *library, const char *function) {
    HMODULE module = LoadLibraryA(library);
    void *address = module ? (void *)GetProcAddress(module, function) : NULL;
    if (!address) fail("cannot load", library);
    return address;
}

static HRESULT compile_with_fxc(DxcBuffer source, const char *entry, ID3DBlob **errors) {
    pD3DCompile compile = load("d3dcompiler_47.dll", "D3DCompile");
    ID3DBlob *code = NULL;
    UINT flags = D3DCOMPILE_ENABLE_STRICTNESS;
    return compile(source.text, source.size, entry, NULL, NULL, entry, "cs_5_1", flags, 0, &code, errors);
}

static HRESULT compile_with_dxc(DxcBuffer source, const char *entry, ID3DBlob **errors) {
    wchar_t wide_entry[256];
    if (!MultiByteToWideChar(CP_UTF8, 0, entry, -1, wide_entry, ARRAYSIZE(wide_entry))) fail("too long a name:", entry);
    const wchar_t *arguments[] = {L"-E", wide_entry, L"-T", L"cs_6_0", L"-HV", L"2018", L"-no-warnings", L"-Ges"};

    DxcCreateInstance create = load("dxcompiler.dll", "DxcCreateInstance");
    DxcCompiler *compiler;
    DxcResult *result;
    HRESULT status;
    if (FAILED(create(&CLSID_DxcCompiler, &IID_IDxcCompiler3, &compiler)) ||
        FAILED(compiler->methods->Compile(compiler, &source, arguments, ARRAYSIZE(arguments), NULL, &IID_IDxcResult,
                                          &result)) ||
        FAILED(result->methods->GetStatus(result, &status)) ||
        FAILED(result->methods->GetErrorBuffer(result, errors))) {
        fail("DXC gave no result for", entry);
    }
    // wgpu takes any message from DXC as a failure.
    BOOL has_message = *errors && ID3D10Blob_GetBufferSize(*errors) > 1;
    return has_message ? E_FAIL : status;
}

// User time only: the kernel's share is Wine's.
static double cpu_seconds(void) {
    FILETIME created, exited, kernel, user;
    GetProcessTimes(GetCurrentProcess(), &created, &exited, &kernel, &user);
    return 1e-7 * (((ULONGLONG)user.dwHighDateTime << 32) | user.dwLowDateTime);
}

int main(int count, char **arguments) {
    if (count != 4 || (strcmp(arguments[1], "fxc") != 0 && strcmp(arguments[1], "dxc") != 0)) {
        fail("usage:", "d3d.exe fxc|dxc FILE.hlsl ENTRY");
    }
    DxcBuffer source = read_source(arguments[2]);
    ID3DBlob *errors = NULL;
    double start = cpu_seconds();
    HRESULT status = strcmp(arguments[1], "fxc") == 0 ? compile_with_fxc(source, arguments[3], &errors)
                                                      : compile_with_dxc(source, arguments[3], &errors);
    if (FAILED(status)) {
        if (errors) fwrite(ID3D10Blob_GetBufferPointer(errors), 1, ID3D10Blob_GetBufferSize(errors), stderr);
        fprintf(stderr, "\nerror: the compiler returned 0x%08lx\n", status);
        return 1;
    }
    printf("%.2f\n", cpu_seconds() - start);
    return 0;
}
